# The shell code that fills Go's build cache once, and that lends it to a component's build. A test runs it with the real Go.
{
  # $GOCACHE is the cache that buildGoModule has set up. The tags must be those of the components, or no entry matches.
  fill = tags: packages: ''
    # Without the index, which would name Go's own folder. buildGoModule refuses a result that refers to Go.
    GODEBUG=goindex=0 go build -tags=${tags} -p "$NIX_BUILD_CORES" ${toString packages}
    cp -r "$GOCACHE" "$out"
  '';
  # Links cost no room, and the folders stay writable for the component's own packages.
  lend = cache: ''
    mkdir -p "$GOCACHE"
    cp -rs --no-preserve=mode ${cache}/[0-9a-f][0-9a-f] "$GOCACHE"
  '';
}

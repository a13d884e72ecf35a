# buildGoModule, with what all our builds share. No commit is stamped in, so an unchanged source is not built again.
{
  lib,
  buildGo126Module,
  sources,
}:
attrs:
buildGo126Module (
  {
    version = "0";
    tags = lib.splitString "," (lib.fileContents ../go.tags);
    ldflags = [
      "-s"
      "-w"
    ];
    env.CGO_ENABLED = 0;
    doCheck = false;

    # `make vendor-hash` writes this file. One name and one hash make one store path, which all builds share.
    vendorHash = lib.fileContents ./vendor-hash;
    overrideModAttrs = _: {
      name = "mothership-vendor-${builtins.substring 0 8 (builtins.hashFile "sha256" ../go.sum)}";
      src = sources.vendor;
    };
  }
  // attrs
)

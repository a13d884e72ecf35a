{
  inputs.mothership.url = "git+file:///srv/deep/plane";
  outputs =
    { mothership, ... }:
    {
      nixosConfigurations.deep.config.system.build.toplevel = mothership.lib.system;
    };
}

{
  networking.hostName = "mothership";
  time.timeZone = "Europe/Amsterdam"; # the schedule's hours are local

  services = {
    tappaas = {
      enable = true;
      settings = {
        update.flake = "/etc/nixos#mothership";
        notify.smtp = "smtp://owner@mail.internal:587";
        notify.smtp_password_file = "/home/tappaas/.smtp-password";
      };
    };
    openssh.enable = true;
  };

  # Put your own public key here, or you cannot log in.
  users.users.root.openssh.authorizedKeys.keys = [ ];
  users.users.tappaas.openssh.authorizedKeys.keys = [ ];

  nix = {
    settings.experimental-features = [ "nix-command" "flakes" ];
    # Each update that changes something adds a generation.
    gc.automatic = true;
    gc.options = "--delete-older-than 30d";
  };

  system.stateVersion = "26.05";
}

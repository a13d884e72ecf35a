package settings

// Portal configures the web service.
type Portal struct {
	Listen string `toml:"listen"`
}

func defaultPortal() Portal { return Portal{Listen: "127.0.0.1:8600"} }

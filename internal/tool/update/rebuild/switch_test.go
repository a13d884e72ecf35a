package rebuild

import "testing"

func TestWhichFailedSwitchesAreHarmless(t *testing.T) {
	const failed = "warning: the following units failed: "
	for said, want := range map[string]bool{
		failed + "backup.service\n":                                   true,
		failed + "backup.service, sshd.service\n":                     false,
		"Failed to run activate script\n" + failed + "backup.service": false,
		"Failed to install bootloader\n":                              false,
	} {
		if failedHarmlessly(said, []string{"backup.service"}) != want {
			t.Errorf("%q: want %t", said, want)
		}
	}
}

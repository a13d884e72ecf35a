package topology

import "testing"

func TestAContainerIsChosenByItsShortName(t *testing.T) {
	known := []string{"wiki-db", "wiki-db-1", "wiki-web-1", "wiki-old-web-1", "wiki-cache-1"}
	for given, want := range map[string]string{"db": "wiki-db", "web": "wiki-web-1", "cache-1": "wiki-cache-1", "1": "", "mail": ""} {
		if got, err := ChooseContainer("wiki", given, known); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and %v", given, got, err)
		}
	}
}

package opnsim

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// vendor is one version's routes and models. It is nil without the corpus, and then takes anything.
type vendor struct {
	dir    string
	routes map[string]struct{ Actions map[string]any }
	models map[string]*element
}

type element struct {
	XMLName  xml.Name
	Type     string     `xml:"type,attr"`
	Value    string     `xml:"value,attr"`
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

func (e *element) at(path string) *element {
	for step := range strings.SplitSeq(path, ".") {
		if e != nil {
			i := slices.IndexFunc(e.Children, func(child *element) bool { return child.XMLName.Local == step })
			if i < 0 {
				return nil
			}
			e = e.Children[i]
		}
	}
	return e
}

func (e *element) text(path string) string {
	if found := e.at(path); found != nil {
		return strings.TrimSpace(found.Text)
	}
	return ""
}

func readVendor(t testing.TB, version string) *vendor {
	if !harness.HasSchema(t, "OPNsense") {
		return nil
	}
	v := &vendor{dir: harness.Corpus(t, "devices", "opnsense", version), models: map[string]*element{}}
	data, err := os.ReadFile(filepath.Join(v.dir, "actions.json"))
	harness.Must(t, cmp.Or(err, json.Unmarshal(data, &v.routes)))
	return v
}

func (v *vendor) has(controller, action string) bool {
	if v == nil {
		return true
	}
	_, found := v.routes["/api/"+controller].Actions[action]
	return found
}

// check returns why the model would not take an item. A field that it would silently drop fails the test.
func (v *vendor) check(t testing.TB, model, path string, item Fields) string {
	if v == nil {
		return ""
	}
	if v.models[model] == nil {
		data, err := os.ReadFile(filepath.Join(v.dir, model+".xml"))
		if v.models[model] = new(element); cmp.Or(err, xml.Unmarshal(data, v.models[model])) != nil {
			t.Errorf("cannot read the model %s", model)
		}
	}
	fields := v.models[model].at("items." + path)
	for name, value := range item {
		if field := fields.at(name); field == nil {
			t.Errorf("%s has no field %s.%s", model, path, name)
		} else if value != "" && !field.takes(value) {
			return name + ": " + strconv.Quote(value) + " is not valid"
		}
	}
	for _, field := range fields.Children {
		if value, given := item[field.XMLName.Local]; field.text("Required") == "Y" && value == "" && (given || field.text("Default") == "") {
			return field.XMLName.Local + ": A value is required."
		}
	}
	return ""
}

var (
	port     = regexp.MustCompile(`^\d{1,5}(-\d{1,5})?$`)
	hostname = regexp.MustCompile(`^[A-Za-z0-9_*][A-Za-z0-9._-]*$`)
)

func (e *element) takes(value string) bool {
	if e.text("Multiple") != "Y" && e.text("AsList") != "Y" {
		return e.takesOne(value)
	}
	return !slices.ContainsFunc(split(value), func(part string) bool { return !e.takesOne(part) })
}

func (e *element) takesOne(value string) bool {
	if mask := e.text("Mask"); mask != "" {
		if pattern, err := regexp.Compile("(?i)" + mask[1:strings.LastIndex(mask, "/")]); err == nil && !pattern.MatchString(value) {
			return false
		}
	}
	_, notPrefix := netip.ParsePrefix(value)
	_, notAddress := netip.ParseAddr(value)
	switch kind := strings.TrimPrefix(e.Type, `.\`); {
	case kind == "BooleanField":
		return value == "0" || value == "1"
	case kind == "OptionField":
		return slices.ContainsFunc(e.at("OptionValues").Children, func(option *element) bool { return cmp.Or(option.Value, option.XMLName.Local) == value })
	case kind == "IntegerField" || strings.HasSuffix(kind, "SequenceField"):
		n, err := strconv.Atoi(value)
		low, _ := strconv.Atoi(e.text("MinimumValue"))
		high, _ := strconv.Atoi(cmp.Or(e.text("MaximumValue"), "2147483647"))
		return err == nil && low <= n && n <= high
	case kind == "DescriptionField":
		return len(value) <= 255 && !strings.Contains(value, "\n")
	case strings.HasPrefix(kind, "Port"):
		return port.MatchString(value) && (e.text("EnableRanges") == "Y" || !strings.Contains(value, "-"))
	case kind == "NetworkField" || kind == "RangeAddressField":
		return notAddress == nil || notPrefix == nil && e.text("NetMaskAllowed") != "N"
	case kind == "NetworkAliasField":
		return notAddress == nil || notPrefix == nil || aliasName.MatchString(value)
	case kind == "HostnameField":
		return hostname.MatchString(value)
	case kind == "ProtocolField":
		return slices.Contains([]string{"any", "TCP", "UDP", "TCP/UDP", "ICMP"}, value) || e.text("ChangeCase") == "lower" && slices.Contains([]string{"tcp", "udp", "tcp/udp"}, value)
	}
	return true
}

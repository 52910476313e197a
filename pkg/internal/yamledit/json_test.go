package yamledit

import (
	"strings"
	"testing"
)

func TestParseJSONReadsAsParseDoes(t *testing.T) {
	const text = `{"a":[1,-2.5,1e3,"1",true,null,{},[]],"b":{"":"\u003c\n"},"c":12345678901234567890,"on":"on",` +
		`"k1":1,"k2":2,"k3":3,"k4":4,"k5":5,"k6":6,"k7":7,"k8":8,"k9":9}`
	got, err := ParseJSON([]byte(text))
	if want := mustParse(t, text).Docs()[0]; err != nil || !Equal(got, want) || !got.IsPlaced() {
		t.Errorf("got %s, %v", Flow(got), err)
	}
	if _, err := ParseJSON([]byte("[" + strings.Repeat("1,", MaxEntries) + "1]")); err == nil {
		t.Error("too many entries were read")
	}
}

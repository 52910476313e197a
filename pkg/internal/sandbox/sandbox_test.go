package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

var testJob = Define("test", func(what string) (string, error) {
	switch what {
	case "pid":
		return strconv.Itoa(os.Getpid()), nil
	case "environment":
		return os.Getenv("SANDBOX_TEST_TOKEN"), nil
	case "fail":
		return "", errors.New("it failed")
	case "panic":
		panic("a secret")
	case "grow":
		for text := "x"; ; {
			text += text
		}
	case "wide":
		return fmt.Sprintf(strings.Repeat("%999999[1]d", 4000), 1), nil
	case "loop":
		for i := 0; ; i++ {
			_ = strconv.Itoa(i % 10)
		}
	}
	return what, nil
})

func TestAChildServesManyInputs(t *testing.T) {
	t.Setenv("SANDBOX_TEST_TOKEN", "secret")
	first, err := testJob.Run("pid")
	if err != nil || first == strconv.Itoa(os.Getpid()) {
		t.Fatalf("the work ran in process %s: %v", first, err)
	}
	if _, err := testJob.Run("fail"); err == nil || err.Error() != "it failed" {
		t.Errorf("got the error %v", err)
	}
	if token, err := testJob.Run("environment"); token != "" || err != nil {
		t.Errorf("the child saw %q: %v", token, err)
	}
	if second, _ := testJob.Run("pid"); second != first {
		t.Errorf("the work ran in %s and then in %s", first, second)
	}
}

func TestWorkPastACapFailsAlone(t *testing.T) {
	for what, want := range map[string]string{
		"grow": "192 MiB", "wide": "192 MiB", "loop": "5 seconds", "panic": "crashes",
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			if _, err := testJob.Run(what); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			if got, err := testJob.Run("next"); got != "next" || err != nil {
				t.Errorf("the next input gave %q: %v", got, err)
			}
		})
	}
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/fault"
)

// chartAnswerLife is how long a server keeps to what a range of versions, or a failed download, came to.
const chartAnswerLife = 5 * time.Minute

// chartFlags say whether and from where charts are downloaded.
type chartFlags struct {
	fetch bool
	hosts []string

	mu      sync.Mutex
	fetcher *charts.Fetcher
	since   time.Time
}

func (c *chartFlags) register(f *pflag.FlagSet) {
	f.BoolVar(&c.fetch, "fetch-charts", false, "download the charts that releases name, and render them too ($PORTCTL_FETCH_CHARTS)")
	f.StringArrayVar(&c.hosts, "chart-host", nil, "download charts only from this `HOST`, redirects included; may be repeated")
}

func (a *app) resolveCharts(cmd *cobra.Command) (err error) {
	c := &a.charts
	if text := a.getenv("PORTCTL_FETCH_CHARTS"); text != "" && !cmd.Flags().Changed("fetch-charts") {
		if c.fetch, err = strconv.ParseBool(text); err != nil {
			return fault.New(fault.Usage, "PORTCTL_FETCH_CHARTS is neither true nor false").WithHint("set it to true, or unset it")
		}
	}
	if c.hosts != nil && !c.fetch {
		return fault.New(fault.Usage, "--chart-host needs --fetch-charts").WithHint("without that, no chart is downloaded")
	}
	for _, host := range c.hosts {
		if parsed, err := url.Parse("//" + host); err != nil || host == "" || parsed.Host != host || strings.ContainsAny(host, "*,") {
			return fault.New(fault.Usage, "--chart-host takes the name of one host").
				WithHint("give a name such as ghcr.io or charts.example.com:8443, and repeat the flag for each")
		}
	}
	return nil
}

// chartSource returns the downloads of one decision, or nil where there are none.
func (a *app) chartSource() charts.Source {
	c := &a.charts
	if !c.fetch {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > chartAnswerLife {
		c.fetcher = charts.New(charts.Options{Hosts: c.hosts, CacheDir: a.cacheDir(), Progress: a.showDownloads()})
		c.since = time.Now()
	}
	fetcher := c.fetcher
	return func(refs []charts.Ref) map[charts.Ref]charts.Download {
		ctx, cancel := context.WithTimeout(a.cmd.Context(), a.timeout)
		defer cancel()
		return fetcher.Fetch(ctx, refs)
	}
}

// cacheDir is empty for a user who has no cache folder.
func (a *app) cacheDir() string {
	dir, err := os.UserCacheDir()
	if err == nil {
		dir = filepath.Join(dir, "portctl")
	}
	return cmp.Or(a.getenv("PORTCTL_CACHE_DIR"), dir)
}

// showDownloads returns what draws a bar on a terminal, and takes it away at the end.
func (s *streams) showDownloads() func(done, total int) {
	if !s.errTerminal {
		return nil
	}
	return func(done, total int) {
		const width = 30
		s.settle()
		fmt.Fprint(s.err, "\r\x1b[K")
		if filled := width * done / total; done < total {
			fmt.Fprintf(s.err, "charts [%-*s] %d/%d", width, strings.Repeat("=", filled), done, total)
		}
	}
}

package helm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/deploy/helm/render"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// finish turns a render into the objects of one release.
func (r *Renderer) finish(t *task) Rendered {
	var out Rendered
	if t.folder != nil {
		t.Release = new(*t.Release)
		t.Values = r.overlay(t.folder.defaults, t.Values)
	}
	if t.content == nil && t.Failure == "" {
		r.addAbsent(&out, t.Job, r.downloadOf(t.Chart).Err)
	}
	for _, d := range t.Missing {
		sub := t.Below(d.Keys...)
		sub.Chart = Chart{Name: d.Name, Version: d.Version, Repository: d.Repository}
		if global := t.Values.Get("global"); global.Kind() == yamledit.Map && sub.Values.Kind() == yamledit.Map {
			type withGlobal struct{ values, global *yamledit.Node }
			sub.Values = manifest.Keep(r.reader, withGlobal{sub.Values, global}, func() *yamledit.Node {
				return yamledit.Overlay(sub.Values, yamledit.Nest(sub.Values, []string{"global"}, global))
			})
		}
		ref := t.remoteRef(d)
		sub.Chart.Version = cmp.Or(ref.Version, d.Version)
		r.addAbsent(&out, Job{&sub, t.APIs}, r.downloads[ref].Err)
	}
	if t.Failure != "" {
		out.Unread = append(out.Unread, r.failure(t))
	}
	for _, err := range t.faults {
		u := manifest.UnreadFor(t.Home().At.File, err)
		u.Mentions = r.reader.Files.Search(u.File)
		out.Unread = append(out.Unread, u)
	}
	var places *places
	for i, made := range t.Objects {
		if places == nil {
			places = newPlaces(r.reader, t.Release)
		}
		template, isPlain := "", false
		if t.folder != nil {
			template = t.folder.templates[made.Template]
			isPlain = slices.Contains(t.folder.plain, template)
		}
		if !isPlain && !r.isOfProxy(made) {
			out.Objects = append(out.Objects, t.object(i, template, places))
		}
	}
	t.install(&out.Output)
	return out
}

func (r *Renderer) overlay(lower, upper *yamledit.Node) *yamledit.Node {
	type overlayOf struct{ lower, upper *yamledit.Node }
	return manifest.Keep(r.reader, overlayOf{lower, upper}, func() *yamledit.Node { return yamledit.Overlay(lower, upper) })
}

// remoteRef returns what is downloaded for a dependency, which a Chart.lock may pin.
func (t *task) remoteRef(d render.Dependency) charts.Ref {
	if t.folder != nil {
		for _, name := range slices.Sorted(maps.Keys(t.folder.remote)) {
			if path.Base(name) == d.Name+"-"+d.Keys[len(d.Keys)-1]+".tgz" {
				return t.folder.remote[name]
			}
		}
	}
	return charts.Ref{}
}

// isOfProxy reports whether the caller knows the object from the values. What users add to such a chart, it does not.
func (r *Renderer) isOfProxy(made render.Object) bool {
	return slices.ContainsFunc(r.options.Proxies, Chart{Name: made.Chart}.Is) &&
		slices.Contains([]string{"Service", "Deployment", "DaemonSet", "ConfigMap", "Gateway", "GatewayClass"}, made.Kind) &&
		!strings.HasPrefix(path.Base(made.Template), "extra")
}

func (t *task) object(i int, template string, places *places) *manifest.Object {
	made, shared := &t.Objects[i], t.rendering
	id := manifest.ID{Kind: made.Kind, Namespace: made.Namespace, Name: made.Name}
	home := places.home(made, template)
	mentions := func(word string) bool { return shared.mentions(i, word) }
	o := manifest.Rendered(made.APIVersion, id, home.File, mentions, func() (*yamledit.Node, error) {
		if shared.docs[i] == nil {
			parsed, err := yamledit.ParseJSON(made.JSON)
			if err != nil {
				return nil, fault.New(fault.BadFile, "the %s that its chart makes is too large", id).In(home)
			}
			shared.docs[i] = parsed
		}
		return places.place(shared.docs[i], made, template), nil
	})
	o.Chart = made.Chart
	return o
}

// addAbsent takes in a release whose chart is not at hand. err says why it could not be downloaded, if that was tried.
func (r *Renderer) addAbsent(out *Rendered, job Job, err error) {
	if objects, ok := r.appTemplate(job); ok {
		out.Objects = append(out.Objects, objects...)
	} else if err == nil || slices.ContainsFunc(r.options.Proxies, job.Chart.Is) {
		out.Absent = append(out.Absent, *job.Release)
	} else {
		const reason = "the chart %s of %s cannot be downloaded: %v"
		u := manifest.UnreadAt(job.Home().At, reason, path.Base(manifest.WithoutLogin(job.Chart.Name)), job.ID, err)
		u.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(job.Chart.Version+yamledit.Flow(job.Values))))
		u.Mentions = func(string) bool { return true }
		out.Unread = append(out.Unread, u)
	}
}

// failure is the one entry for a chart that does not render.
func (r *Renderer) failure(t *task) manifest.Unread {
	at := t.Home().At
	if t.folder != nil {
		at = fault.Position{File: path.Join(t.Chart.Dir, "Chart.yaml")}
	}
	u := manifest.UnreadAt(at, "the chart %s does not render: %s", path.Base(manifest.WithoutLogin(t.Chart.Name)), t.Failure)
	if len(t.Missing) > 0 {
		u.Reason += "; it may need its dependency " + t.Missing[0].Name
		if ref := t.remoteRef(t.Missing[0]); r.options.Fetch == nil && ref != (charts.Ref{}) {
			u.Reason += ", which --fetch-charts downloads"
		}
	}
	u.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", t.inputs)))
	values, content := t.Values, t.content
	u.Mentions = func(word string) bool {
		return yamledit.Mentions(values, word) || content != nil && content.files != nil && content.mentions(word)
	}
	return u
}

// install does to a chart's objects what its deployer does.
func (r Release) install(out *manifest.Output) {
	if r.PostRender != nil && len(out.Objects) > 0 {
		r.PostRender(out)
	}
	folder := r.Folder
	if folder == nil && r.Deliver != nil {
		folder = &manifest.Folder{Path: r.Chart.Dir, What: "the " + r.ID.String(), At: r.Home().At, AppliedBy: r.Object, Deliver: r.Deliver}
	}
	for _, o := range out.Objects {
		kind := kyaml.TypeMeta{APIVersion: path.Join(o.Group, o.Version), Kind: o.Kind}
		if o.Namespace == "" && !openapi.IsCertainlyClusterScoped(kind) {
			o.Rename(r.Namespace, o.Name)
		}
		if o.Folder = folder; folder != nil {
			o.AppliedBy = folder.AppliedBy
		}
	}
}

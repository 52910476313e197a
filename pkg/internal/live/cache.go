package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"portctl/pkg/internal/ingress"
)

const (
	// watchTimeout ends a watch whose connection may have died without a word.
	watchTimeout = 2 * time.Minute
	// relistDelay is the pause before a list whose watch has ended, and absentDelay before one that was refused or not served.
	relistDelay = time.Second
	absentDelay = 10 * time.Second
)

// reader is a cluster as the stages see it.
type reader interface {
	ingress.LiveCluster
	// serves reports whether the cluster has a query's resource at all.
	serves(ingress.Query) bool
}

// cache lists each query once. With changed set, it then follows it by a watch, and lists again when that ends.
type cache struct {
	ctx     context.Context
	client  dynamic.Interface
	changed chan struct{}
	lists   map[ingress.Query]*list
	// answered are the queries that have been served. A server that is starting may deny what it allowed before.
	answered map[ingress.Query]bool
	// broken is the first failure of a pass that says nothing about the cluster's content.
	broken error
}

type list struct {
	served bool
	hidden error
	stop   context.CancelFunc
	// sorted is what the current pass sees.
	sorted []ingress.LiveObject

	mu           sync.Mutex
	objects      map[string]ingress.LiveObject
	dirty, ended bool
}

func newCache(ctx context.Context, client dynamic.Interface) *cache {
	return &cache{ctx: quiet(ctx), client: client, lists: map[ingress.Query]*list{}, answered: map[ingress.Query]bool{}}
}

// begin starts a pass, during which no list changes. With fresh, all is read anew.
func (c *cache) begin(fresh bool) {
	c.broken = nil
	for q, l := range c.lists {
		l.mu.Lock()
		if l.ended || fresh {
			l.stop()
			delete(c.lists, q)
		} else if l.dirty {
			l.sort()
		}
		l.mu.Unlock()
	}
}

func (l *list) sort() {
	l.sorted, l.dirty = nil, false
	for _, name := range slices.Sorted(maps.Keys(l.objects)) {
		l.sorted = append(l.sorted, l.objects[name])
	}
}

// List implements ingress.LiveCluster.
func (c *cache) List(q ingress.Query) ([]ingress.LiveObject, error) {
	l := c.get(q)
	return l.sorted, cmp.Or(c.broken, l.hidden)
}

func (c *cache) serves(q ingress.Query) bool { return c.get(q).served }

func (c *cache) get(q ingress.Query) *list {
	if l := c.lists[q]; l != nil {
		return l
	}
	l := &list{objects: map[string]ingress.LiveObject{}}
	if c.broken != nil {
		return l
	}
	options := metav1.ListOptions{LabelSelector: q.Labels}
	if q.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.Name).String()
	}
	resource, found, err := c.fetch(q, options)
	switch {
	case err == nil:
		l.served, c.answered[q], options.ResourceVersion = true, true, found.GetResourceVersion()
		for i := range found.Items {
			o := convert(&found.Items[i])
			l.objects[o.FullName()] = o
		}
		l.sort()
	case apierrors.IsForbidden(err) && !c.answered[q]:
		where := "the whole cluster"
		if q.Namespace != "" {
			where = "the namespace " + q.Namespace
		}
		l.hidden = fmt.Errorf("RBAC forbids this user to list %s in %s", schema.GroupResource{Group: q.Group, Resource: q.Resource}, where)
	case !apierrors.IsNotFound(err) || c.answered[q]:
		c.broken = err
		return l
	}
	var ctx context.Context
	ctx, l.stop = context.WithTimeout(c.ctx, watchTimeout)
	if c.lists[q] = l; c.changed != nil {
		go c.follow(ctx, l, resource, options)
	}
	return l
}

// fetch lists the first version that the cluster serves.
func (c *cache) fetch(q ingress.Query, options metav1.ListOptions) (resource dynamic.ResourceInterface, found *unstructured.UnstructuredList, err error) {
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	for version := range strings.FieldsSeq(q.Versions) {
		resource = c.client.Resource(schema.GroupVersionResource{Group: q.Group, Version: version, Resource: q.Resource}).Namespace(q.Namespace)
		if found, err = resource.List(ctx, options); !apierrors.IsNotFound(err) {
			break
		}
	}
	return resource, found, err
}

// follow applies a watch's events. However that ends, the list is then read again, so a user who may not watch polls.
func (c *cache) follow(ctx context.Context, l *list, resource dynamic.ResourceInterface, options metav1.ListOptions) {
	delay := absentDelay
	if l.served {
		delay = relistDelay
		if events, err := resource.Watch(ctx, options); err == nil {
			c.apply(l, events)
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
	c.update(l, func() { l.ended = true })
}

func (c *cache) apply(l *list, events watch.Interface) {
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return
		}
		o := convert(object)
		c.update(l, func() {
			if l.objects[o.FullName()], l.dirty = o, true; event.Type == watch.Deleted {
				delete(l.objects, o.FullName())
			}
		})
	}
}

func (c *cache) update(l *list, change func()) {
	l.mu.Lock()
	change()
	l.mu.Unlock()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func convert(u *unstructured.Unstructured) ingress.LiveObject {
	u.SetManagedFields(nil)
	data, _ := u.MarshalJSON() // it came from JSON
	return ingress.LiveObject{
		Namespace: u.GetNamespace(), Name: u.GetName(), Generation: u.GetGeneration(), Labels: u.GetLabels(), Annotations: u.GetAnnotations(), JSON: data,
	}
}

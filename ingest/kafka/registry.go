package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"livecube/cubing/model"
	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/ingest/schema"
	"livecube/internal/fault"
	"livecube/internal/secret"
)

const (
	registryTimeout = 10 * time.Second
	// maxSchemaBytes is eight times what a registry stores by default.
	maxSchemaBytes = 8 << 20
	// maxReferences bounds the schemas that one needs, directly or not.
	maxReferences = 256
)

// errRegistry marks the failures of a registry, for which no record is to blame.
var errRegistry = errors.New("cannot use the schema registry")

// registry is a source's schema registry.
type registry struct {
	*model.Registry
	keys keys
}

func newRegistry(config *model.Registry, secrets secret.Reader) registry {
	return registry{config, keys{config: &model.Source{TLS: config.TLS}, secrets: secrets}}
}

func (s *Source) newDecoders() (*ingest.Decoders, error) {
	if s.config.Registry == nil {
		return ingest.NewDecoders(s.config.Format, s.table.Cube()), nil
	}
	newDecoder, err := format.Registered(s.table.Cube(), newRegistry(s.config.Registry, s.secrets))
	return ingest.DecodersOf(newDecoder), err
}

// awaitRegistry repeats a call for as long as the registry fails it.
func (s *Source) awaitRegistry(ctx context.Context, call func() error) error {
	err := call()
	if !errors.Is(err, errRegistry) {
		return err
	}
	defer s.update(func() { s.reportLocked(&s.registryProblem, nil) })
	for pause := firstRetry; errors.Is(err, errRegistry) && ctx.Err() == nil; pause = min(2*pause, slowestRetry) {
		problem := fault.From(err).WithHint("Check the registry, and its address and credentials in the cube's source. The cube waits, and rejects nothing.")
		s.update(func() { s.reportLocked(&s.registryProblem, problem) })
		if err = sleep(ctx, pause, nil); err == nil {
			err = call()
		}
	}
	return err
}

// Fetch implements schema.Registry.
func (r registry) Fetch(ctx context.Context, id int) (schema.Format, []schema.Source, error) {
	f := schemaFetch{id: id, seen: map[sr.SchemaReference]bool{}}
	root, err := f.run(ctx, r)
	if _, final := errors.AsType[*schema.Unusable](err); err != nil && !final {
		err = fault.New(fault.Unavailable, "%w at %s: %s", errRegistry, r.URL, registryFailure(err))
	}
	return schema.Format(strings.ToLower(root.Type.String())), f.sources, err
}

// registryFailure never repeats an answer, as the address may be any server's.
func registryFailure(err error) string {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		return fmt.Sprintf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return transport.Err.Error()
	}
	if local, ok := errors.AsType[*fault.Error](err); ok {
		return strings.TrimPrefix(local.Message, cannotConnect)
	}
	return "its answer is not a schema"
}

// connect reads the secrets anew, so that a rotated one needs no restart.
func (r registry) connect() (*sr.Client, error) {
	user, userErr := r.keys.read(r.User.Secret)
	password, passwordErr := r.keys.read(r.Password)
	token, err := r.keys.read(r.Token)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if r.TLS != nil && err == nil {
		transport.TLSClientConfig, err = r.keys.tlsConfig()
	}
	if err := cmp.Or(userErr, passwordErr, err); err != nil {
		return nil, err
	}
	options := []sr.ClientOpt{sr.URLs(r.URL), sr.UserAgent("livecube"), sr.BearerToken(token), sr.HTTPClient(&http.Client{
		Transport: boundedAnswers{transport}, Timeout: registryTimeout,
		// The secret goes to the address in the cube file and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
	if password != "" {
		options = append(options, sr.BasicAuth(cmp.Or(user, r.User.Text), password))
	}
	return sr.NewClient(options...)
}

type boundedAnswers struct{ http.RoundTripper }

func (b boundedAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxSchemaBytes)
	}
	return answer, err
}

// schemaFetch gathers one schema and all that it refers to.
type schemaFetch struct {
	id      int
	client  *sr.Client
	seen    map[sr.SchemaReference]bool
	sources []schema.Source
}

func (f *schemaFetch) run(ctx context.Context, r registry) (root sr.Schema, err error) {
	if f.client, err = r.connect(); err != nil {
		return root, err
	}
	if root, err = f.client.SchemaByID(ctx, f.id); isAnswer(err, sr.ErrSchemaNotFound) {
		return root, f.unusable("does not exist")
	} else if err != nil {
		return root, err
	}
	return root, f.add(ctx, "", root)
}

func (f *schemaFetch) add(ctx context.Context, name string, s sr.Schema) error {
	if s.Schema == "" {
		return errors.New("no schema")
	}
	for _, ref := range s.References {
		if f.seen[ref] {
			continue
		}
		if f.seen[ref] = true; len(f.seen) > maxReferences {
			return f.unusable("needs more than the limit of %d other schemas", maxReferences)
		}
		referred, err := f.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
		if isAnswer(err, sr.ErrSubjectNotFound) || isAnswer(err, sr.ErrVersionNotFound) {
			return f.unusable("refers to version %d of %q, which does not exist", ref.Version, ref.Subject)
		} else if err == nil {
			err = f.add(ctx, ref.Name, referred.Schema)
		}
		if err != nil {
			return err
		}
	}
	f.sources = append(f.sources, schema.Source{Name: name, Text: s.Schema})
	return nil
}

func (f *schemaFetch) unusable(format string, args ...any) error {
	return &schema.Unusable{Reason: fmt.Sprintf("the registry's schema %d ", f.id) + fmt.Sprintf(format, args...)}
}

// isAnswer goes by the registry's own code, as a bare 404 may mean a wrong address.
func isAnswer(err error, want *sr.Error) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	return ok && answer.StatusCode == http.StatusNotFound && answer.ErrorCode == want.Code
}

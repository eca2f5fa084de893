package model

import (
	"strings"

	"livecube/internal/fault"
	"livecube/internal/secret"
)

// Registry is the schema registry of a source in Avro or Protobuf.
type Registry struct {
	URL string
	// Requests carry User and Password, or Token, or nothing.
	User            Name
	Password, Token Secret
	// TLS is nil unless an https address needs more than the system's authorities.
	TLS *TLS
}

func (b *builder) readRegistry(source *node) (*Registry, error) {
	if format := b.Source.Format; format != "avro" && format != "protobuf" {
		if key := source.key("registry"); key != nil {
			return nil, key.errorf("the source format %s uses no registry", format).WithHint("Add format: avro or format: protobuf.")
		}
		return nil, nil
	}
	n := source.get("registry")
	if n == nil {
		return nil, source.get("format").errorf("the source format %s needs a schema registry", b.Source.Format).
			WithHint("Add registry: {url: http://localhost:8081} to the source.")
	}
	if err := n.checkKeys("registry", "url", "user", "password", "token", "tls"); err != nil {
		return nil, err
	}
	at, err := n.require("registry", "url")
	if err != nil {
		return nil, err
	}
	r := &Registry{URL: strings.TrimRight(at.text, "/")}
	if r.TLS, err = b.readTLS(n); err != nil {
		return nil, err
	}
	if err := CheckRegistryURL(r.URL); err != nil {
		return nil, at.locate(err)
	}
	if r.TLS != nil && !strings.HasPrefix(strings.ToLower(r.URL), "https") {
		return nil, at.errorf("the registry has tls, so its url must start with https")
	}
	return r, b.readRegistryLogin(n, r)
}

// CheckRegistryURL does not quote a bad address, which may hold a password.
func CheckRegistryURL(text string) error {
	switch endpoint, ok := secret.ParseEndpoint(text); {
	case !ok || strings.ContainsAny(text, "?#"):
		return fault.New(fault.InvalidDefinition, "the registry's url must be an address such as http://localhost:8081")
	case endpoint.HasCredentials:
		return fault.New(fault.InvalidDefinition, "the registry's url must not hold credentials").
			WithHint("In a cube file, write user, and password: {env: NAME}.")
	}
	return nil
}

func (b *builder) readRegistryLogin(n *node, r *Registry) (err error) {
	switch hasLogin := n.key("user") != nil || n.key("password") != nil; {
	case hasLogin && n.key("token") != nil:
		return n.key("token").errorf("the registry takes either a token, or a user and a password")
	case hasLogin:
		r.User, r.Password, err = b.readUser(n, "registry", "user", "password")
	default:
		r.Token, err = b.readSecret(n.get("token"), "the token")
	}
	return err
}

func (r *Registry) equal(o *Registry) bool {
	if r == nil || o == nil {
		return r == o
	}
	return r.URL == o.URL && r.User == o.User && r.Password == o.Password && r.Token == o.Token && r.TLS.equal(o.TLS)
}

package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"livecube/internal/fault"
	"livecube/internal/secret"
)

// MaxTopics bounds a cube's topics, each of which is surveyed every second.
const MaxTopics = 100

// TLS says how connections to the brokers are encrypted. Every part is optional.
type TLS struct {
	// CA replaces the system's authorities; Cert and Key identify the client. All
	// are PEM.
	CA, Cert, Key Secret
	// ServerName is what a broker's certificate must name, if not its host.
	ServerName string
}

// The SASL mechanisms, under Kafka's names.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// SASL says how a source proves to the brokers who it is.
type SASL struct {
	Mechanism string
	// User and Password are the client's id and secret if there is a TokenURL.
	User     Name
	Password Secret
	// OAuthBearer has either a Token or a TokenURL.
	Token           Secret
	TokenURL, Scope string
	Extensions      map[string]string
}

// Name is a value that a file may either spell out or keep secret.
type Name struct {
	Text   string
	Secret Secret
}

func readTopics(kafka *node) ([]string, error) {
	key := "topic"
	if kafka.key("topics") != nil {
		if key = "topics"; kafka.key("topic") != nil {
			return nil, kafka.key(key).errorf("kafka has both topic and topics").WithHint("List them all under topics.")
		}
	}
	n, err := kafka.require("kafka", key)
	if err != nil {
		return nil, err
	}
	topics, err := n.scalars(key)
	switch {
	case err != nil:
		return nil, err
	case len(topics) == 0:
		return nil, n.errorf("%s must not be empty", key)
	case len(topics) > MaxTopics:
		return nil, limitError(n.line, "the cube has %d topics, and the limit is %d", len(topics), MaxTopics)
	}
	for i, topic := range topics {
		if !topicName.MatchString(topic) {
			return nil, n.errorf("%q is not a valid topic name", topic).WithHint(`Kafka allows up to 249 letters, digits, ".", "_" and "-".`)
		}
		if slices.Contains(topics[:i], topic) {
			return nil, n.errorf("the topic %q is listed twice", topic)
		}
	}
	return slices.Sorted(slices.Values(topics)), nil
}

// readConnection reads the keys of kafka that say how to reach the brokers.
func (b *builder) readConnection(kafka *node) (err error) {
	group, err := optional(kafka, "group")
	if err != nil {
		return err
	}
	if group != "false" {
		b.Source.Group = cmp.Or(group, "livecube-"+b.Name)
	}
	if b.Source.TLS, err = b.readTLS(kafka); err != nil {
		return err
	}
	if kafka.key("sasl") != nil {
		b.Source.SASL, err = b.readSASL(kafka)
	}
	return err
}

// optional returns a mapping's single value for a key, or "".
func optional(n *node, key string) (string, error) {
	if n.get(key) == nil {
		return "", nil
	}
	return n.get(key).scalar(key)
}

func (b *builder) readTLS(kafka *node) (*TLS, error) {
	if kafka.key("tls") == nil {
		return nil, nil
	}
	n, err := kafka.require("kafka", "tls") // an empty key must not mean plain text
	switch {
	case err != nil || n.text == "false":
		return nil, err
	case n.text == "true":
		return new(TLS), nil
	case n.kind != mapping:
		return nil, n.errorf("tls must be true, false or a mapping; its keys are ca, cert, key, server_name")
	}
	if err := n.checkKeys("tls", "ca", "cert", "key", "server_name"); err != nil {
		return nil, err
	}
	var t TLS
	for i, part := range []*Secret{&t.CA, &t.Cert, &t.Key} {
		key := []string{"ca", "cert", "key"}[i]
		if *part, err = b.readSecret(n.get(key), "the "+key+" of tls"); err != nil {
			return nil, err
		}
	}
	if t.Cert.IsSet() != t.Key.IsSet() {
		return nil, n.errorf("tls needs both cert and key, or neither")
	}
	t.ServerName, err = optional(n, "server_name")
	return &t, err
}

func (b *builder) readSASL(kafka *node) (*SASL, error) {
	n, err := kafka.require("kafka", "sasl")
	if err != nil {
		return nil, err
	}
	if err := n.checkKeys("sasl", "mechanism", "username", "password",
		"token", "token_url", "client_id", "client_secret", "scope", "extensions"); err != nil {
		return nil, err
	}
	mechanism, err := n.require("sasl", "mechanism")
	if err != nil {
		return nil, err
	}
	s := &SASL{Mechanism: strings.ToUpper(mechanism.text)}
	switch mechanisms := []string{Plain, ScramSHA256, ScramSHA512, OAuthBearer}; {
	case !slices.Contains(mechanisms, s.Mechanism):
		nearest, _ := fault.Nearest(s.Mechanism, mechanisms)
		return nil, mechanism.errorf("unknown SASL mechanism %q; the nearest valid one is %q", mechanism.text, nearest).
			WithHint("The mechanisms are %s.", strings.Join(mechanisms, ", "))
	case s.Mechanism != OAuthBearer:
		err = cmp.Or(onlyKeys(n, s.Mechanism, "username", "password"), b.readLogin(n, s, "username", "password"))
	case n.get("token") != nil:
		s.Token, err = b.readSecret(n.get("token"), "the token")
		err = cmp.Or(onlyKeys(n, "a token", "token", "extensions"), err, readExtensions(n.get("extensions"), s))
	default:
		err = cmp.Or(onlyKeys(n, s.Mechanism, "token_url", "client_id", "client_secret", "scope", "extensions"),
			readTokenURL(n, s), b.readLogin(n, s, "client_id", "client_secret"), readExtensions(n.get("extensions"), s))
	}
	return s, err
}

// onlyKeys refuses the keys of sasl that belong to another way of signing in.
func onlyKeys(n *node, way string, keys ...string) error {
	for _, key := range n.keys {
		if key.text != "mechanism" && !slices.Contains(keys, key.text) {
			return key.errorf("%q does not go with %s", key.text, way).WithHint("The keys that do are %s.", strings.Join(keys, ", "))
		}
	}
	return nil
}

func (b *builder) readLogin(n *node, s *SASL, userKey, passwordKey string) (err error) {
	s.User, s.Password, err = b.readUser(n, "sasl", userKey, passwordKey)
	return err
}

// readUser reads a user and a password from the mapping that what names.
func (b *builder) readUser(n *node, what, userKey, passwordKey string) (name Name, secret Secret, err error) {
	user, err := n.require(what, userKey)
	if err != nil {
		return name, secret, err
	}
	if user.kind == mapping {
		name.Secret, err = b.readSecret(user, "the "+userKey)
	} else {
		name.Text, err = user.scalar(userKey)
	}
	if err != nil {
		return name, secret, err
	}
	password, err := n.require(what, passwordKey)
	if err == nil {
		secret, err = b.readSecret(password, "the "+passwordKey)
	}
	return name, secret, err
}

// readTokenURL does not quote a bad address, which may hold a password.
func readTokenURL(n *node, s *SASL) (err error) {
	at := n.get("token_url")
	if at == nil {
		return n.errorf("%s needs either token, or token_url with client_id and client_secret", OAuthBearer)
	}
	switch endpoint, ok := secret.ParseEndpoint(at.text); {
	case !ok:
		return at.errorf("token_url must be an address such as https://login.example.com/token")
	case endpoint.HasCredentials:
		return at.errorf("token_url must not hold credentials").WithHint("Write client_id, and client_secret: {env: NAME}.")
	case !endpoint.Private:
		return at.errorf("token_url must use https, since the client's secret is sent to it")
	}
	s.TokenURL = at.text
	s.Scope, err = optional(n, "scope")
	return err
}

// The syntax of extensions, from RFC 7628.
var extensionName, extensionValue = regexp.MustCompile(`^[A-Za-z]+$`), regexp.MustCompile(`^[ -~]+$`)

func readExtensions(n *node, s *SASL) error {
	if n == nil {
		return nil
	}
	if n.kind != mapping {
		return n.errorf("extensions must map names to values")
	}
	s.Extensions = map[string]string{}
	for i, key := range n.keys {
		if !extensionName.MatchString(key.text) || key.text == "auth" || !extensionValue.MatchString(n.items[i].text) {
			return key.errorf("the extension %q needs a name of letters, other than auth, and a value in ASCII", key.text)
		}
		s.Extensions[key.text] = n.items[i].text
	}
	return nil
}

func (t *TLS) equal(o *TLS) bool { return t == o || t != nil && o != nil && *t == *o }

func (s *SASL) equal(o *SASL) bool {
	if s == nil || o == nil {
		return s == o
	}
	return s.Mechanism == o.Mechanism && s.User == o.User && s.Password == o.Password && s.Token == o.Token &&
		s.TokenURL == o.TokenURL && s.Scope == o.Scope && maps.Equal(s.Extensions, o.Extensions)
}

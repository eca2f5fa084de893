package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"livecube/cubing/model"
	"livecube/internal/fault"
	"livecube/internal/secret"
)

// dialTimeout covers the TLS handshake too. It is franz-go's default.
const dialTimeout = 10 * time.Second

// cannotConnect starts the message about a secret that is of no use.
const cannotConnect = "cannot connect to Kafka: "

var errHandshakeCut = errors.New("the broker hung up during the TLS handshake")

// ClientOptions returns what a client needs to reach a source's brokers. Secrets
// are read for each connection, so a rotated one needs no restart.
func ClientOptions(config *model.Source, secrets secret.Reader) []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(config.Brokers...), kgo.ClientID("livecube"), kgo.DisableClientMetrics()}
	k := keys{config: config, secrets: secrets}
	if config.TLS != nil {
		options = append(options, kgo.Dialer(k.dialTLS))
	}
	if config.SASL != nil {
		options = append(options, kgo.SASL(k.mechanism()))
	}
	return options
}

// keys reads a source's credentials.
type keys struct {
	config  *model.Source
	secrets secret.Reader
}

// read reports a secret that is gone as a failure that may pass.
func (k keys) read(ref model.Secret) (string, error) {
	value, err := k.secrets.Read(ref)
	if err != nil {
		return "", fault.New(fault.Unavailable, cannotConnect+"%s", err).WithHint("%s", fault.From(err).Hint)
	}
	return value, nil
}

func (k keys) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	config, err := k.tlsConfig()
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: config}
	conn, err := dialer.DialContext(ctx, network, address)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		err = errHandshakeCut
	}
	return conn, err
}

func (k keys) tlsConfig() (*tls.Config, error) {
	given := k.config.TLS
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: given.ServerName}
	if given.CA.IsSet() {
		config.RootCAs = x509.NewCertPool()
		if err := k.addAuthorities(config.RootCAs); err != nil {
			return nil, err
		}
	}
	if !given.Cert.IsSet() {
		return config, nil
	}
	cert, certErr := k.read(given.Cert)
	key, keyErr := k.read(given.Key)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return nil, fault.New(fault.Unavailable, cannotConnect+"%s and %s are not a certificate and its key: %w", given.Cert, given.Key, err).
			WithHint("Both must be PEM, and the key must not be encrypted.")
	}
	// Sent even if the broker does not list its issuer, so that the refusal says why.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, nil
}

// addAuthorities adds those that the source names, if any.
func (k keys) addAuthorities(pool *x509.CertPool) error {
	if k.config.TLS == nil || !k.config.TLS.CA.IsSet() {
		return nil
	}
	text, err := k.read(k.config.TLS.CA)
	if err == nil && !pool.AppendCertsFromPEM([]byte(text)) {
		return fault.New(fault.Unavailable, cannotConnect+"%s holds no certificate in PEM", k.config.TLS.CA)
	}
	return err
}

func (k keys) login() (user, password string, err error) {
	user, userErr := k.read(k.config.SASL.User.Secret)
	password, err = k.read(k.config.SASL.Password)
	return cmp.Or(user, k.config.SASL.User.Text), password, cmp.Or(userErr, err)
}

func (k keys) mechanism() sasl.Mechanism {
	scramLogin := func(context.Context) (auth scram.Auth, err error) {
		auth.User, auth.Pass, err = k.login()
		return auth, err
	}
	switch k.config.SASL.Mechanism {
	case model.ScramSHA256:
		return scram.Sha256(scramLogin)
	case model.ScramSHA512:
		return scram.Sha512(scramLogin)
	case model.OAuthBearer:
		return newBearer(k)
	}
	return plain.Plain(func(context.Context) (auth plain.Auth, err error) {
		auth.User, auth.Pass, err = k.login()
		return auth, err
	})
}

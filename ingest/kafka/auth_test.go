package kafka

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"livecube/cubing/model"
	"livecube/internal/fault"
)

// Every secret of these tests holds this, and nothing that is shown may.
const telltale = "sesame"

// identity is a self-signed certificate for 127.0.0.1.
type identity struct {
	certPEM, keyPEM string
	pair            []tls.Certificate
	pool            *x509.CertPool
}

func newIdentity(t *testing.T) identity {
	must := (&rig{TB: t}).must
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"kafka.test"}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(err)
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)
	id := identity{
		certPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		keyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})),
		pair:    []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		pool:    x509.NewCertPool(),
	}
	id.pool.AppendCertsFromPEM([]byte(id.certPEM))
	return id
}

// secret writes a file that the source may read, and returns how to name it.
func (r *rig) secret(name, value string) string {
	if r.secrets.Dirs == nil {
		r.secrets.Dirs = []string{r.TempDir()}
	}
	path := filepath.Join(r.secrets.Dirs[0], name)
	r.must(os.WriteFile(path+".new", []byte(value+"\n"), 0o600))
	r.must(os.Rename(path+".new", path))
	return fmt.Sprintf("{file: %q}", path)
}

func (r *rig) logIn(options ...kgo.Opt) {
	r.login = options
	r.producer = r.client()
}

// wantRefusal waits for a retried state that names a cause and shows no secret.
func (r *rig) wantRefusal(cause string) {
	r.Helper()
	r.eventually(cause, func() bool {
		err := r.source.WaitLatest(r.ctx())
		return fault.Is(err, fault.Unavailable) && strings.Contains(err.Error()+fault.From(err).Hint, cause)
	})
	if shown := r.state() + r.log.String(); strings.Contains(shown, telltale) || r.source.State().Topics[0].State != Retrying {
		r.Fatal(shown)
	}
}

func (r *rig) wantRecovery() {
	r.Helper()
	r.sell(0, 1, 2)
	r.eventually("recovery", func() bool { return r.sum() == 3 && len(r.source.State().Problems()) == 0 })
	r.wantLatest(3)
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	broker, client, stranger := newIdentity(t), newIdentity(t), newIdentity(t)
	r := newBareRig(t, 1, kfake.TLS(&tls.Config{Certificates: broker.pair, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.pool}))
	r.logIn(kgo.DialTLSConfig(&tls.Config{RootCAs: broker.pool, Certificates: client.pair}))
	r.define(fmt.Sprintf("topic: sales, tls: {ca: %s, cert: %s, key: %s, server_name: kafka.test}",
		r.secret("ca", telltale), r.secret("cert", stranger.certPEM), r.secret("key", telltale)), "", "")
	r.start()
	r.wantRefusal("holds no certificate")
	r.secret("ca", stranger.certPEM)
	r.wantRefusal("are not a certificate and its key")
	r.secret("key", stranger.keyPEM)
	r.wantRefusal("certificate that is not trusted")
	r.secret("ca", broker.certPEM)
	r.wantRefusal("refused the TLS connection")
	r.secret("cert", client.certPEM)
	r.secret("key", client.keyPEM)
	r.wantRecovery()
}

func TestTheWrongKindOfConnection(t *testing.T) {
	t.Parallel()
	broker := newIdentity(t)
	encrypted := kfake.TLS(&tls.Config{Certificates: broker.pair})
	for _, c := range []struct {
		option       kfake.Opt
		kafka, cause string
	}{
		{encrypted, "tls: false", "add tls or sasl"},
		{encrypted, "tls: true", "not trusted"},
		{encrypted, "tls: {ca: SECRET, server_name: other.test}", "not other.test"},
		{kfake.EnableSASL(), "group: false", "add tls or sasl"},
		{kfake.EnableSASL(), "sasl: {mechanism: oauthbearer, token: SECRET}", "does not take this kind"},
		{kfake.EnableSASL(), "sasl: {mechanism: plain, username: u, password: {env: PATH}}", "--secret-env PATH"},
		{kfake.NumBrokers(1), "tls: true", "TLS"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			r := newBareRig(t, 1, c.option)
			r.define("topic: sales, "+strings.ReplaceAll(c.kafka, "SECRET", r.secret("ca", broker.certPEM)), "", "")
			r.start()
			r.wantRefusal(c.cause)
		})
	}
}

func TestPasswordsOverTLS(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{model.Plain, model.ScramSHA256, model.ScramSHA512} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			broker := newIdentity(t)
			r := newBareRig(t, 1, kfake.TLS(&tls.Config{Certificates: broker.pair}), kfake.EnableSASL(),
				kfake.Superuser(model.Plain, "producer", "p"), kfake.Superuser(mechanism, "cube", "open "+telltale))
			r.logIn(kgo.DialTLSConfig(&tls.Config{RootCAs: broker.pool}), kgo.SASL(plain.Auth{User: "producer", Pass: "p"}.AsMechanism()))
			r.define(fmt.Sprintf("topic: sales, tls: {ca: %s}, sasl: {mechanism: %s, username: %s, password: %s}",
				r.secret("ca", broker.certPEM), strings.ToLower(mechanism), r.secret("user", "cube"), r.secret("password", "shut "+telltale)), "", "")
			r.start()
			r.wantRefusal("authentication failed")
			r.secret("password", "open "+telltale)
			r.wantRecovery()
		})
	}
}

func TestARefusalOfTheConsumerAloneIsVisible(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 1)
	r.takeToken("good-" + telltale)
	r.define("topic: sales, sasl: {mechanism: oauthbearer, token: "+r.secret("token", "good-"+telltale)+"}", "", "")
	r.sell(0, 1)
	r.start()
	r.wantLatest(1)
	r.secret("token", "expired-"+telltale)
	var cut atomic.Bool
	r.cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cut.Store(true)
		return nil, net.ErrClosed, true
	})
	r.eventually("a fetch", cut.Load)
	r.sell(0, 2)
	r.wantRefusal("authentication failed")
	r.secret("token", "good-"+telltale)
	r.eventually("recovery", func() bool { return r.sum() == 3 && len(r.source.State().Problems()) == 0 })
}

// takeToken has the broker answer OAUTHBEARER as Kafka does, which kfake cannot.
func (r *rig) takeToken(greetingEnd string) {
	r.cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		switch response := request.ResponseKind().(type) {
		case *kmsg.SASLHandshakeResponse:
			if request.(*kmsg.SASLHandshakeRequest).Mechanism != model.OAuthBearer {
				response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
			}
			return response, nil, true
		case *kmsg.SASLAuthenticateResponse:
			if string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes) != "n,,\x01auth=Bearer "+greetingEnd+"\x01\x01" {
				response.SASLAuthBytes = []byte(`{"status":"invalid_token"}`)
			}
			return response, nil, true
		}
		return nil, nil, false
	})
}

func TestATokenFromASecret(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 1)
	r.takeToken("new-" + telltale + "\x01pool=p1")
	r.define(fmt.Sprintf("topic: sales, sasl: {mechanism: oauthbearer, token: %s, extensions: {pool: p1}}", r.secret("token", "old-"+telltale)), "", "")
	r.start()
	r.wantRefusal("authentication failed")
	r.secret("token", "new-"+telltale)
	r.wantRecovery()
}

func TestATokenFromAnIssuer(t *testing.T) {
	t.Parallel()
	var issued, followed atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch id, password, _ := request.BasicAuth(); {
		case request.URL.Path == "/elsewhere":
			followed.Add(1)
		case request.FormValue("client_secret") == "moved-"+telltale:
			http.Redirect(w, request, "/elsewhere", http.StatusTemporaryRedirect)
		case id == "cube" && password == "open-"+telltale && request.FormValue("grant_type") == "client_credentials" && request.FormValue("scope") == "a b":
			issued.Add(1)
			fmt.Fprintf(w, `{"access_token": "token-%s", "token_type": "Bearer", "expires_in": 3600}`, telltale)
		default:
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, request.Form.Encode())
		}
	}))
	defer issuer.Close()
	r := newBareRig(t, 1)
	r.takeToken("token-" + telltale)
	r.define(fmt.Sprintf("topic: sales, sasl: {mechanism: oauthbearer, token_url: %q, client_id: cube, client_secret: %s, scope: a b}",
		issuer.URL, r.secret("secret", "shut-"+telltale)), "", "")
	r.start()
	r.wantRefusal("it answered 401, invalid_client")
	r.secret("secret", "moved-"+telltale)
	r.wantRefusal("it answered 307")
	r.secret("secret", "open-"+telltale)
	r.wantRecovery()
	if issued.Load() != 1 || followed.Load() != 0 {
		t.Errorf("%d tokens were issued, and %d redirects followed", issued.Load(), followed.Load())
	}
}

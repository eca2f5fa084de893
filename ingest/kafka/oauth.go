package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"livecube/internal/fault"
)

const (
	// tokenReuse is the longest that a token serves new connections: long enough
	// for all that are opened together, and short enough to forget a revoked one.
	tokenReuse = time.Minute
	// tokenTimeout is below requestTimeout, so that the issuer gets the blame.
	tokenTimeout = 2500 * time.Millisecond
)

var errTokenRefused = errors.New("the token was not accepted")

// oauthErrors are the codes of RFC 6749. Nothing else in an issuer's refusal is
// shown, since some repeat the request.
var oauthErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// bearer is the mechanism OAUTHBEARER.
type bearer struct {
	sasl.Mechanism
	keys keys

	mu sync.Mutex
	// The issuer's last answer holds until stale.
	token   string
	failure error
	stale   time.Time
}

func newBearer(k keys) *bearer {
	b := &bearer{keys: k}
	b.Mechanism = oauth.Oauth(func(ctx context.Context) (auth oauth.Auth, err error) {
		if auth.Extensions = k.config.SASL.Extensions; k.config.SASL.Token.IsSet() {
			auth.Token, err = k.read(k.config.SASL.Token)
		} else {
			auth.Token, err = b.issued(ctx)
		}
		return auth, err
	})
	return b
}

// Authenticate implements sasl.Mechanism.
func (b *bearer) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	_, greeting, err := b.Mechanism.Authenticate(ctx, host)
	return verdict{}, greeting, err
}

// verdict reads the broker's answer to a token, which is empty unless it refuses.
type verdict struct{}

func (verdict) Challenge(answer []byte) (done bool, reply []byte, err error) {
	if len(answer) > 0 {
		return false, nil, errTokenRefused
	}
	return true, nil, nil
}

func (b *bearer) issued(ctx context.Context) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.stale) {
		return b.token, b.failure
	}
	token, err := b.request(ctx)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		b.token, b.failure, b.stale = "", err, time.Now().Add(surveyEvery)
	case token.Expiry.IsZero():
		b.token, b.failure, b.stale = token.AccessToken, nil, time.Now().Add(tokenReuse)
	default:
		b.token, b.failure, b.stale = token.AccessToken, nil, time.Now().Add(min(tokenReuse, time.Until(token.Expiry)/2))
	}
	return b.token, b.failure
}

// request asks the issuer for a token, with the grant "client credentials".
func (b *bearer) request(ctx context.Context) (*oauth2.Token, error) {
	given := b.keys.config.SASL
	id, password, err := b.keys.login()
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if err := b.keys.addAuthorities(roots); err != nil {
		return nil, err
	}
	client := &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots},
		},
		// The secret goes to the address in the cube file and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, client), tokenTimeout)
	defer cancel()
	grant := clientcredentials.Config{ClientID: id, ClientSecret: password, TokenURL: given.TokenURL, Scopes: strings.Fields(given.Scope)}
	token, err := grant.Token(ctx)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot get a token for Kafka from %s: %s", given.TokenURL, issuerFailure(err)).
			WithHint("Check token_url, client_id and client_secret in the cube's source. The cube keeps trying.")
	}
	return token, nil
}

func issuerFailure(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if slices.Contains(oauthErrors, refusal.ErrorCode) {
			return fmt.Sprintf("it answered %d, %s", refusal.Response.StatusCode, refusal.ErrorCode)
		}
		return fmt.Sprintf("it answered %d", refusal.Response.StatusCode)
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return transport.Err.Error()
	}
	return "its answer has no token"
}

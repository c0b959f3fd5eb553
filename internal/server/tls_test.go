package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/aggregator/aggregator/internal/config"
)

// identity is a self-signed certificate for loopback, good for a server or a client.
type identity struct {
	files config.TLS
	cert  tls.Certificate
}

func newIdentity(t *testing.T) identity {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	id := identity{files: config.TLS{CertFile: write("CERTIFICATE", cert), KeyFile: write("PRIVATE KEY", key)}}
	id.cert, err = tls.LoadX509KeyPair(id.files.CertFile, id.files.KeyFile)
	require.NoError(t, err)
	return id
}

// answers reports whether each port answers a new client that trusts one server and may show a certificate.
func (f *fixture) answers(server identity, client ...tls.Certificate) [2]bool {
	c := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: client}
	c.RootCAs.AddCert(server.cert.Leaf)
	_, grpcErr := f.marketClient(grpc.WithTransportCredentials(credentials.NewTLS(c))).Quote(f.ctx(), quote(""))
	f.scheme, f.client.Transport = "https", &http.Transport{TLSClientConfig: c, ForceAttemptHTTP2: true}
	got, httpErr := f.request(http.MethodPost, quotePath, "{}", "Host", "prices.example", "Origin", "https://prices.example")
	return [2]bool{grpcErr == nil, httpErr == nil && got.code == http.StatusOK}
}

var both, neither = [2]bool{true, true}, [2]bool{}

func TestCertificatesAreReplacedOnCommit(t *testing.T) {
	first, second, client, stranger := newIdentity(t), newIdentity(t), newIdentity(t), newIdentity(t)
	f := start(t, Options{Listen: config.Listen{TLS: first.files}})
	_, err := f.marketClient().Quote(f.ctx(), quote(""))
	assert.Error(t, err, "without TLS")
	assert.Equal(t, http.StatusBadRequest, f.get("/healthz").code, "without TLS")

	second.files.ClientCAFile = client.files.CertFile
	commit, err := f.PrepareAccess(second.files, config.Auth{})
	require.NoError(t, err)
	assert.Equal(t, both, f.answers(first))

	commit()
	assert.Equal(t, both, f.answers(second, client.cert))
	assert.Equal(t, neither, f.answers(first, client.cert))
	assert.Equal(t, neither, f.answers(second))
	assert.Equal(t, neither, f.answers(second, stranger.cert))
}

func TestBadAccessSettingsChangeNothing(t *testing.T) {
	id, other := newIdentity(t), newIdentity(t)
	cert, key := id.files.CertFile, id.files.KeyFile
	f := start(t, Options{Listen: config.Listen{TLS: id.files}})
	for want, files := range map[string]config.TLS{
		"needs a restart":          {},
		"no such file":             {CertFile: cert + ".missing", KeyFile: key},
		"does not match":           {CertFile: cert, KeyFile: other.files.KeyFile},
		"client_ca_file: open":     {CertFile: cert, KeyFile: key, ClientCAFile: cert + ".missing"},
		"holds no PEM certificate": {CertFile: cert, KeyFile: key, ClientCAFile: key},
	} {
		_, err := f.PrepareAccess(files, tokens)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, both, f.answers(id))

	_, err := start(t, Options{}).PrepareAccess(id.files, config.Auth{})
	assert.ErrorContains(t, err, "needs a restart")
}

package config_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aggregator/aggregator/internal/config"
)

func TestExposure(t *testing.T) {
	tls, mutual := config.TLS{CertFile: "c", KeyFile: "k"}, config.TLS{CertFile: "c", KeyFile: "k", ClientCAFile: "ca"}
	tokens := config.Auth{OperatorTokens: []string{"t"}}
	for name, tc := range map[string]struct {
		listen config.Listen
		auth   config.Auth
		want   string
	}{
		"loopback":            {listen: config.Listen{GRPC: "127.0.0.2:0"}},
		"loopback by name":    {listen: config.Listen{GRPC: "LocalHost:1"}},
		"loopback in IPv6":    {listen: config.Listen{GRPC: "[::1]:1"}},
		"insecure":            {listen: config.Listen{GRPC: ":1", Insecure: true}},
		"TLS and tokens":      {listen: config.Listen{GRPC: ":1", TLS: tls}, auth: tokens},
		"client certificates": {listen: config.Listen{GRPC: ":1", TLS: mutual}},
		"no host":             {listen: config.Listen{GRPC: ":1"}, want: "key_file) and authentication"},
		"another name":        {listen: config.Listen{GRPC: "localhost.example:1"}, want: "open to other machines"},
		"tokens alone":        {listen: config.Listen{GRPC: "[::]:1"}, auth: tokens, want: "without TLS"},
		"TLS alone":           {listen: config.Listen{GRPC: "0.0.0.0:1", TLS: tls}, want: "without authentication"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.listen.HTTP = "127.0.0.1:0"
			if err := tc.listen.Check(tc.auth); tc.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.want)
			}
		})
	}
}

func TestFlagsOverrideTheFileUnderTheSameRule(t *testing.T) {
	const exposed = oneVenue + "listen: {grpc: ':7400'}"
	assert.Contains(t, faults(t, exposed, options())[0], "c.yaml:2: listen.grpc: is open to other machines")

	opts := options()
	opts.GRPC = "127.0.0.1:9"
	c, err := config.Parse("c.yaml", []byte(exposed), opts)
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:9", c.Listen.GRPC)

	opts.HTTP = "0.0.0.0:10"
	assert.Regexp(t, "^--http: is open to other machines", faults(t, exposed, opts)[0])
}

func writeKeyPair(t *testing.T, path string, seed byte) {
	t.Helper()
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	cert, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path+".pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	require.NoError(t, os.WriteFile(path+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

func TestTLSFiles(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	writeKeyPair(t, a, 1)
	writeKeyPair(t, b, 2)
	load := func(text string) (*config.Config, error) {
		return config.Parse(filepath.Join(dir, "c.yaml"), []byte(oneVenue+text), options())
	}

	c, err := load("listen: {grpc: ':1', tls: {cert_file: a.pem, key_file: a.key, client_ca_file: b.pem}}\n" +
		"cluster: {nats_url: 'tls://n', nats_tls: {ca_file: a.pem, cert_file: b.pem, key_file: b.key}}")
	require.NoError(t, err)
	assert.Equal(t, config.TLS{CertFile: a + ".pem", KeyFile: a + ".key", ClientCAFile: b + ".pem"}, c.Listen.TLS)
	assert.Equal(t, config.NATSTLS{CAFile: a + ".pem", CertFile: b + ".pem", KeyFile: b + ".key"}, c.Cluster.NATSTLS)

	for keys, want := range map[string]string{
		"cert_file: a.pem, key_file: b.key": "private key does not match",
		"cert_file: a.pem, key_file: c.key": "key_file: cannot be read",
		"cert_file: a.pem, key_file: .":     "key_file: is not an ordinary file",
		"cert_file: a.pem":                  "key_file: is required",
		"key_file: a.key":                   "cert_file: is required",
		"client_ca_file: a.pem":             "client_ca_file: works only with TLS",
		"client_ca_file: a.key":             "client_ca_file: holds no certificate",
	} {
		_, err := load("listen: {tls: {" + keys + "}}")
		assert.ErrorContains(t, err, want, keys)
	}
}

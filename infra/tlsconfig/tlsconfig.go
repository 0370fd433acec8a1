// Package tlsconfig decides which certificate authorities are trusted for the three servers.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Load trusts the system's authorities, and those in the file that NURUK_CA_FILE names.
func Load() (*tls.Config, error) {
	config, file := &tls.Config{MinVersion: tls.VersionTLS12}, os.Getenv("NURUK_CA_FILE")
	if file == "" {
		return config, nil
	}
	pem, err := os.ReadFile(file)
	if err == nil {
		config.RootCAs, err = x509.SystemCertPool()
	}
	if err != nil {
		return nil, fmt.Errorf("NURUK_CA_FILE: %w", err)
	} else if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("NURUK_CA_FILE: %s holds no PEM certificate", file)
	}
	return config, nil
}

package https

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// Fingerprint is the SHA-256 of a certificate, as devices' own pages show it.
func Fingerprint(certificate *x509.Certificate) string {
	digest := sha256.Sum256(certificate.Raw)
	return strings.ReplaceAll(fmt.Sprintf("% X", digest[:]), " ", ":")
}

var hexDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

func plainHex(fingerprint string) string {
	return strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(fingerprint)), "sha256:"), ":", "")
}

var errNotPinned = errors.New("it is not the one in the settings")

func tlsConfig(table string, d settings.Device) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if d.CAFile != "" {
		text, err := files.ReadText(d.CAFile)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(text) {
			err = fmt.Errorf("%s holds no PEM certificate", d.CAFile)
		}
		if err != nil {
			return nil, fmt.Errorf("[%s] ca_file: %w", table, err)
		}
	}
	if d.Fingerprint == "" {
		return config, nil
	}
	var pins []string
	for pin := range strings.SplitSeq(d.Fingerprint, ",") {
		if pins = append(pins, plainHex(pin)); !hexDigest.MatchString(plainHex(pin)) {
			return nil, fmt.Errorf("[%s] fingerprint: %q is not a SHA-256 fingerprint", table, pin)
		}
	}
	config.InsecureSkipVerify = true // the pin takes the place of the chain and the name
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if !slices.Contains(pins, plainHex(Fingerprint(state.PeerCertificates[0]))) {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: errNotPinned}
		}
		return nil
	}
	return config, nil
}

// certificateAdvice says what to do about an error that is a certificate's, or is "".
func certificateAdvice(table string, err error) string {
	var unverified *tls.CertificateVerificationError
	if !errors.As(err, &unverified) || len(unverified.UnverifiedCertificates) == 0 {
		return ""
	}
	return fmt.Sprintf("its certificate is not trusted (%s). If the device itself shows this fingerprint, put it under [%s] in the settings: fingerprint = %q",
		unverified.Err, table, Fingerprint(unverified.UnverifiedCertificates[0]))
}

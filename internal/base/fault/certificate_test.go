package fault

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestCertificateHintNamesEachSystemsStore(t *testing.T) {
	untrusted := fmt.Errorf("tls: %w", x509.UnknownAuthorityError{})
	for system, want := range map[string]string{"linux": "SSL_CERT_FILE", "darwin": "keychain", "windows": "Root"} {
		for _, err := range []error{untrusted, errors.New(untrusted.Error())} {
			if hint := certificateHint(err, system); !strings.Contains(hint, want) {
				t.Errorf("%s: %q lacks %q", system, hint, want)
			}
		}
	}
	for _, err := range []error{nil, errors.New("refused"), x509.CertificateInvalidError{Reason: x509.Expired}} {
		if hint := CertificateHint(err); hint != "" {
			t.Errorf("%v got the hint %q", err, hint)
		}
	}
}

package fault

import (
	"crypto/x509"
	"errors"
	"runtime"
	"strings"
)

// CertificateHint says how to trust the authority behind a certificate that err refuses.
// It returns "" for any other error.
func CertificateHint(err error) string { return certificateHint(err, runtime.GOOS) }

func certificateHint(err error, system string) string {
	if err == nil {
		return ""
	}
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	// macOS gives no type to this error, and some libraries keep only its text.
	for _, words := range []string{"certificate signed by unknown authority", "certificate is not trusted"} {
		untrusted = untrusted || strings.Contains(err.Error(), words)
	}
	const start = "if you trust the authority that signed the certificate, "
	switch {
	case !untrusted:
		return ""
	case system == "darwin":
		return start + "add it to the system keychain and mark it as trusted"
	case system == "windows":
		return start + "add it to the system's Trusted Root Certification Authorities"
	}
	return start + "set SSL_CERT_FILE to its PEM file, or add it to the system's store"
}

package guard

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/textutil"
)

// A detector finds one kind of personal value.
type detector struct {
	kind     string
	alphabet alphabet
	possible func(string) bool // a quick test that spares most texts the pattern
	pattern  func() *regexp.Regexp
	confirm  func(digits string) bool // for numbers, which look too much alike to go by shape
	except   func() *regexp.Regexp    // what has the shape and is something else
}

func (d detector) accepts(text string, start, end int) bool {
	if d.confirm != nil {
		return standsAlone(text, start, end) && d.confirm(digitsOf(text[start:end]))
	}
	return d.except == nil || !d.except().MatchString(text[start:end])
}

// The shapes of personal values.
const (
	tokenShape = `\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{30,}|` +
		`github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}|` +
		`A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35}|(?:npm|hf)_[A-Za-z0-9]{30,}|` +
		`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)`
	privateKeyShape = `-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s+(?:[\w+/=]{16,}|[\w-]+: \S+))*` +
		`\s+(?:[\w+/=]*\s*-----END [A-Z ]*PRIVATE KEY-----|[\w+/=]{16,})`
	emailShape    = `[A-Za-z0-9][\w.%+'-]*@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}`
	notEmailShape = `^git@|@v?\d+\.\d+\.|\.(?:png|jpe?g|gif|svg|webp|service)$`
	longCardShape = `\b62\d\d(?:[ -]?\d{4}){3}[ -]?\d{3}\b`
	cardShape     = `\b(?:3[47]\d\d[ -]?\d{6}[ -]?\d{5}|` +
		`(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6[0245]\d\d)(?:\d{12}|(?:[ -]\d{4}){3}))\b`
	phoneShape = `(?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}|` +
		`(?:\+1[ .-]?|1[.-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d[.-]\d{3}[.-])\d{4}|` +
		`\+[1-9]\d{0,2}(?:[ -]?\(\d{1,4}\))?(?:[ -]?\d{1,4}){2,5}|0[1-9]\d{1,2}-\d{7,8}`
)

// tokenMarks are what every token or private key contains one of.
var tokenMarks = []string{
	"sk-", "k_live_", "k_test_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
	"xox", "AKIA", "ASIA", "AIza", "npm_", "hf_", "eyJ", "PRIVATE KEY",
}

var detectors = []detector{
	{
		kind: "TOKEN", alphabet: tokenBytes, possible: containsAny(tokenMarks...),
		pattern: textutil.Pattern(tokenShape + "|" + privateKeyShape),
	},
	{
		kind: "EMAIL", alphabet: emailBytes, possible: containsAny("@"),
		pattern: textutil.Pattern(emailShape), except: textutil.Pattern(notEmailShape),
	},
	numberDetector("ID", 17, `\d{17}[\dXx]`, residentID),
	numberDetector("ID", 9, `\d{3}-\d{2}-\d{4}`, socialSecurity),
	numberDetector("CARD", 19, longCardShape, luhn),
	numberDetector("CARD", 15, cardShape, luhn),
	numberDetector("PHONE", 10, phoneShape, phoneLength),
}

func numberDetector(kind string, leastDigits int, shape string, confirm func(string) bool) detector {
	return detector{
		kind: kind, alphabet: numberBytes, possible: hasDigits(leastDigits),
		pattern: textutil.Pattern(shape), confirm: confirm,
	}
}

func containsAny(marks ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
	}
}

func hasDigits(least int) func(string) bool {
	return func(text string) bool {
		count := 0
		for i := 0; i < len(text) && count < least; i++ {
			if isDigit(text[i]) {
				count++
			}
		}
		return count == least
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func digitsOf(value string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' || r == 'X' {
			return r
		}
		return -1
	}, strings.ToUpper(value))
}

// standsAlone tells a number from part of a longer one, of a decimal, or of a code such as ORD-13812345678.
func standsAlone(text string, start, end int) bool {
	at := func(i int) byte {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	word := func(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
	joined := func(next, beyond byte) bool {
		return word(next) || next == '-' && word(beyond) || next == '.' && isDigit(beyond)
	}
	return !joined(at(start-1), at(start-2)) && !joined(at(end), at(end+1))
}

func phoneLength(digits string) bool { return 10 <= len(digits) && len(digits) <= 15 }

func luhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// residentID checks the birth date and the check digit (ISO 7064, MOD 11-2) of a Chinese ID number.
func residentID(digits string) bool {
	sum := 0
	for i := range 17 {
		sum = (sum + int(digits[i]-'0')) * 2 % 11
	}
	born, err := time.Parse("20060102", digits[6:14])
	if err != nil || born.Year() < 1900 || born.Year() >= 2100 {
		return false
	}
	return digits[17] == "10X98765432"[sum]
}

// socialSecurity leaves out the groups that are never issued.
func socialSecurity(digits string) bool {
	area := digits[:3]
	group := digits[3:5]
	serial := digits[5:]
	areaIssued := area != "000" && area != "666" && area[0] != '9'
	return areaIssued && group != "00" && serial != "0000"
}

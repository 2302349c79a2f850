// Package address tells URLs from paths, and keeps their secrets out of what is shown.
package address

import (
	"regexp"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "***"

var (
	urlInText = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"]*`)
	// webHost is a host and port with no login, though an @ may follow in the path.
	webHost = regexp.MustCompile(`(?i)^https?://(\[[^\]]*\]|[^/:@]*):\d+[/?]`)
	// strayLogin is what is left of a URL whose start was mistyped.
	strayLogin = regexp.MustCompile(`([^\s/:@"]+):[^\s/@"]+@`)
	// Some cameras take their password in the path.
	pathSecret  = regexp.MustCompile(`(?i)((?:password|passwd|pass|pwd|token|key)=)[^&/;]*`)
	queryValue  = regexp.MustCompile(`(^|[&#])([^&#=]*=)?[^&#]*`)
	secretWords = regexp.MustCompile(`(?i)(^|-)(pw|pass|passwd|password|passphrase|secret|token|credentials|cookies|headers|streamid)($|-)|(^|-)key$`)
)

// Scheme returns a URL's scheme in lower case, or nothing for a path.
func Scheme(location string) string {
	// No regular expression: this runs several times for each of a million inputs.
	name, _, found := strings.Cut(location, "://")
	if !found || name == "" || !isLetter(rune(name[0])) || strings.ContainsFunc(name, notOfScheme) {
		return ""
	}
	return strings.ToLower(name)
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func notOfScheme(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789+.-", r) }

// prefixOf returns a URL's scheme as it is written, with the slashes.
func prefixOf(url string) string {
	if name := Scheme(url); name != "" {
		return url[:len(name)+len("://")]
	}
	return ""
}

// IsURL reports whether a location is a URL and not a path.
func IsURL(location string) bool { return Scheme(location) != "" }

// isObject holds for an s3:// URL, whose key is plain text: it has no query and no secret.
func isObject(url string) bool { return Scheme(url) == "s3" }

// cutLogin splits a URL around its user and password. It does not parse the URL: people
// paste passwords with @, / or # in them unescaped.
func cutLogin(url string) (prefix, login, rest string) {
	prefix = prefixOf(url)
	rest = url[len(prefix):]
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if user, _, _ := strings.Cut(rest[:at], ":"); !strings.ContainsAny(user, "/?") && !webHost.MatchString(url) {
			return prefix, rest[:at], rest[at+1:]
		}
	}
	return prefix, "", rest
}

// WithoutLogin returns a URL without its user and password.
func WithoutLogin(url string) string {
	if prefix, _, rest := cutLogin(url); len(prefix)+len(rest) < len(url) {
		return prefix + rest
	}
	return url
}

// Redact returns a location without its password and the values of its query, where
// signatures go. A path is returned as it is, and so is the key of an s3:// URL.
func Redact(location string) string {
	if !IsURL(location) {
		return location
	}
	prefix, login, rest := cutLogin(location)
	if user, _, hasPassword := strings.Cut(login, ":"); hasPassword {
		prefix += user + ":" + Hidden + "@"
	} else if login != "" { // a user name alone is often a token
		prefix += Hidden + "@"
	}
	if isObject(location) {
		return prefix + rest
	}
	path, query, hasQuery := strings.Cut(rest, "?")
	path = hidePathSecrets(path)
	if hasQuery {
		path += "?" + queryValue.ReplaceAllString(query, "${1}${2}"+Hidden)
	}
	return prefix + path
}

func hidePathSecrets(path string) string {
	if !strings.Contains(path, "=") {
		return path
	}
	return pathSecret.ReplaceAllString(path, "${1}"+Hidden)
}

// RedactText redacts every URL in a message, and the password of one that was mistyped.
func RedactText(text string) string {
	text = replaceURLs(text, Redact)
	hideLogins := func(text string) string { return strayLogin.ReplaceAllString(text, "${1}:"+Hidden+"@") }
	var out strings.Builder
	done := 0
	for _, span := range urlInText.FindAllStringIndex(text, -1) {
		if url := text[span[0]:span[1]]; isObject(url) {
			out.WriteString(hideLogins(text[done:span[0]]) + url)
			done = span[1]
		}
	}
	return out.String() + hideLogins(text[done:])
}

func replaceURLs(text string, replace func(url string) string) string {
	return urlInText.ReplaceAllStringFunc(text, func(found string) string {
		url := strings.TrimRight(found, ":,.;)'")
		return replace(url) + found[len(url):]
	})
}

// RedactProperty returns a property's value as it may be shown.
func RedactProperty(name, value string) string {
	if secretWords.MatchString(name) && value != "" {
		return Hidden
	}
	return RedactValue(value)
}

// RedactValue is for what a user has typed, which may be a URL, a mistyped one or neither.
func RedactValue(value string) string {
	if IsURL(value) {
		return Redact(value)
	}
	return RedactText(value)
}

// LastSegment returns the last segment of a URL's path, or else its host. It holds no secret.
func LastSegment(url string) (segment string, isHost bool) {
	_, _, rest := cutLogin(url)
	if !isObject(url) {
		rest, _, _ = strings.Cut(rest, "?")
		rest, _, _ = strings.Cut(hidePathSecrets(rest), "#")
	}
	rest = strings.TrimRight(rest, "/")
	if slash := strings.LastIndex(rest, "/"); slash >= 0 {
		return strings.ReplaceAll(rest[slash+1:], Hidden, ""), false
	}
	return rest[strings.LastIndex(rest, "@")+1:], true
}

// Package address works on locations, which are paths or URLs. It names them, and hides
// the secrets in URLs so that they can be logged and stored.
package address

import (
	"path/filepath"
	"regexp"
	"strings"
)

// Hidden is the text that replaces a secret.
const Hidden = "***"

var (
	urlInText = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"]*`)
	// webHost matches an HTTP URL that starts with host:port, so a later @ belongs to the path.
	webHost = regexp.MustCompile(`(?i)^https?://(\[[^\]]*\]|[^/:@]*):\d+[/?]`)
	// strayLogin matches user:password@ on its own, as in a URL whose scheme was mistyped.
	strayLogin = regexp.MustCompile(`([^\s/:@"]+):[^\s/@"]+@`)
	// pathSecret matches a password in the path, where some cameras expect it.
	pathSecret  = regexp.MustCompile(`(?i)((?:password|passwd|pass|pwd|token|key)=)[^&/;]*`)
	queryValue  = regexp.MustCompile(`(^|[&#])([^&#=]*=)?[^&#]*`)
	secretWords = regexp.MustCompile(`(?i)(^|-)(pw|pass|passwd|password|passphrase|secret|token|credentials|cookies|headers|streamid)($|-)|(^|-)key$`)
)

// Scheme returns a URL's scheme in lower case, or "" for a path.
func Scheme(location string) string {
	// A regular expression would be too slow: this runs several times for each of a million inputs.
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

// isObject reports whether url is an s3:// URL. Its key is literal text, with no query or secret.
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

// Redact hides a URL's password and its query values, which may include a signature.
// A path is returned unchanged, and so is the key of an s3:// URL.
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

// RedactProperty hides a property's whole value if its name suggests a secret, and
// otherwise redacts the URLs in it.
func RedactProperty(name, value string) string {
	if secretWords.MatchString(name) && value != "" {
		return Hidden
	}
	return RedactValue(value)
}

// RedactValue redacts a value that a user typed, which may be a URL, a mistyped URL or other text.
func RedactValue(value string) string {
	if IsURL(value) {
		return Redact(value)
	}
	return RedactText(value)
}

// LastSegment returns the last segment of a URL's path, or its host if the path is empty.
// Secrets are left out.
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

// Name returns the default {name} of an input: the last segment of its path or URL, without
// the extension. A host name is kept whole, and so is a name that would be left with only dots.
func Name(location string) string {
	base := filepath.Base(location)
	if IsURL(location) {
		var isHost bool
		base, isHost = LastSegment(location)
		if isHost {
			return base
		}
	}
	if stem := strings.TrimSuffix(base, filepath.Ext(base)); strings.Trim(stem, ".") != "" {
		return stem
	}
	return base
}

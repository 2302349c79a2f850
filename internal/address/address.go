// Package address works on locations, which are paths or URLs. It names them, and hides
// the secrets in URLs so that they can be logged and stored.
package address

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// Hidden is the text that replaces a secret.
const Hidden = "***"

// Stdin is the location of standard input.
const Stdin = "-"

var (
	urlInText = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"]*`)
	// noLogin matches a URL that starts with host:port, so a later @ belongs to the path or the query. RTSP is left
	// out, as a camera's password may well start with digits and a slash.
	noLogin = regexp.MustCompile(`(?i)^(https?|rtmps?|srt|udp)://(\[[^\]]*\]|[^/:@]*):\d+[/?]`)
	// strayLogin matches user:password@ on its own, as in a URL whose scheme was mistyped.
	strayLogin = regexp.MustCompile(`([^\s/:@"]+):[^\s/@"]+@`)
	// pathSecret matches a password in the path, where some cameras expect it.
	pathSecret  = regexp.MustCompile(`(?i)((?:password|passwd|pass|pwd|token|key)=)[^&/;]*`)
	queryValue  = regexp.MustCompile(`(^|[&#])([^&#=]*=)?[^&#]*`)
	tidyHost    = strings.NewReplacer("@", "", "[", "", "]", "", ":", "-", "/", "-")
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

// OfFile returns the location of a file, which is its path unless that would mean standard input.
func OfFile(path string) string {
	if path == Stdin {
		return "./" + path
	}
	return path
}

// Plain returns the path that a file:// URL on this host stands for. Any other location is returned as it is.
func Plain(location string) string {
	if Scheme(location) != "file" {
		return location
	}
	host, escaped, found := strings.Cut(location[len("file://"):], "/")
	path, err := url.PathUnescape("/" + escaped)
	if err != nil || !found || host != "" && !strings.EqualFold(host, "localhost") {
		return location
	}
	return path
}

// cutStreamKey takes what follows the application off an RTMP URL's host and path. Whoever knows it can publish or watch.
func cutStreamKey(scheme, path string) (before string, hadKey bool) {
	if parts := strings.SplitN(path, "/", 3); (scheme == "rtmp" || scheme == "rtmps") && len(parts) == 3 && parts[2] != "" {
		return parts[0] + "/" + parts[1], true
	}
	return path, false
}

// isSocket reports whether a URL has only a host, a port and options.
func isSocket(url string) bool { return Scheme(url) == "srt" || Scheme(url) == "udp" }

// isObject reports whether url is an s3:// URL. Its key is literal text, with no query or secret.
func isObject(url string) bool { return Scheme(url) == "s3" }

// cutLogin splits a URL around its user and password. It does not parse the URL: people
// paste passwords with @, / or # in them unescaped.
func cutLogin(url string) (prefix, login, rest string) {
	prefix = prefixOf(url)
	rest = url[len(prefix):]
	if at := strings.LastIndex(rest, "@"); at > 0 {
		if user, _, _ := strings.Cut(rest[:at], ":"); !strings.ContainsAny(user, "/?") && !noLogin.MatchString(url) {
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

// Redact hides a URL's password, its stream key, and its query values, which may include a signature.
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
	path, hadKey := cutStreamKey(Scheme(location), hidePathSecrets(path))
	if hadKey {
		path += "/" + Hidden
	}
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
// Secrets are left out. A socket goes by its host and port, as in 239.0.0.1-5000, or udp-5000 if it has no host.
func LastSegment(url string) (segment string, isHost bool) {
	_, _, rest := cutLogin(url)
	if !isObject(url) {
		rest, _, _ = strings.Cut(rest, "?")
		rest, _, _ = strings.Cut(hidePathSecrets(rest), "#")
		rest, _ = cutStreamKey(Scheme(url), rest)
	}
	rest = strings.TrimRight(rest, "/")
	if colon := strings.LastIndex(rest, ":"); colon >= 0 && isSocket(url) {
		return cmp.Or(tidyHost.Replace(rest[:colon]), Scheme(url)) + "-" + rest[colon+1:], true
	} else if slash := strings.LastIndex(rest, "/"); slash >= 0 {
		return strings.ReplaceAll(rest[slash+1:], Hidden, ""), false
	}
	return rest[strings.LastIndex(rest, "@")+1:], true
}

// Name returns the default {name} of an input: the last segment of its path or URL, without
// the extension. A host name is kept whole, and so is a name that would be left with only dots.
func Name(location string) string {
	base := filepath.Base(location)
	if location == Stdin {
		return "stdin"
	} else if IsURL(location) {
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

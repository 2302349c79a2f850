package address

import (
	"slices"
	"strings"
)

// These query parameters grant access to a file, but do not identify it.
var (
	signaturePrefixes = []string{"x-amz-", "x-goog-", "x-oss-"}
	signatureNames    = strings.Fields(`signature sig expires token access_token auth_token __token__ hdnts hmac policy
		key-pair-id awsaccesskeyid googleaccessid ossaccesskeyid api_key apikey password passwd pass pwd passphrase`)
	// Azure's parameter names are so short that they count only in a query that also has sig.
	azureNames = strings.Fields(`sv ss srt sr sp st se sip spr si ses sdd skoid sktid skt ske sks skv saoid suoid scid`)
)

// Unsigned returns a URL without its login and its signature parameters, so that it stays
// the same when it is signed again. The rest of the query is kept, and may be secret.
func Unsigned(url string) string {
	url = WithoutLogin(url)
	path, query, hasQuery := strings.Cut(url, "?")
	if !hasQuery || isObject(url) {
		return url
	}
	parameters := strings.Split(query, "&")
	isAzure := slices.ContainsFunc(parameters, func(p string) bool { return strings.HasPrefix(p, "sig=") })
	parameters = slices.DeleteFunc(parameters, func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		name = strings.ToLower(name)
		return slices.Contains(signatureNames, name) || isAzure && slices.Contains(azureNames, name) ||
			slices.ContainsFunc(signaturePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	if len(parameters) == 0 {
		return path
	}
	return path + "?" + strings.Join(parameters, "&")
}

// RedactSigned redacts only the URLs in text that have a login, a signature, a password or a stream key.
// It is meant for users' own data, where a link such as /watch?v=1 must stay whole.
func RedactSigned(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	// A password may have spaces or quotes in it.
	if _, login, _ := cutLogin(text); IsURL(text) && login != "" || isSocket(text) {
		return Redact(text)
	}
	return replaceURLs(text, func(url string) string {
		if Unsigned(url) != url || pathSecret.MatchString(url) || isSocket(url) || strings.HasPrefix(Scheme(url), "rtmp") {
			return Redact(url)
		}
		return url
	})
}

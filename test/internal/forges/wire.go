package forges

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// object is a JSON object in an answer.
type object = map[string]any

func reply[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(err)
	}
}

func fail(w http.ResponseWriter, code int, message string) {
	reply(w, code, object{"message": message})
}

// decode reads a request's body, and answers if it is no JSON or has unknown fields.
func decode[T any](w http.ResponseWriter, r *http.Request, into *T) bool {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		fail(w, http.StatusUnsupportedMediaType, "the body must be JSON")
		return false
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return false
	}
	return true
}

func each[T any](items []T, render func(T) object) []object {
	rendered := make([]object, len(items))
	for i, item := range items {
		rendered[i] = render(item)
	}
	return rendered
}

func number(text string, otherwise int) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return otherwise
}

func window(items []object, start, size int) (page []object, more bool) {
	return items[min(start, len(items)):min(start+size, len(items))], start+size < len(items)
}

// numberedPage returns the page that a request names, and the next one's number or 0.
func numberedPage(r *http.Request, items []object) (page []object, next int) {
	n := max(number(r.URL.Query().Get("page"), 1), 1)
	page, more := window(items, (n-1)*PageSize, PageSize)
	if !more {
		return page, 0
	}
	return page, n + 1
}

func pageURL(r *http.Request, page int) string {
	query := r.URL.Query()
	query.Set("page", strconv.Itoa(page))
	return "http://" + r.Host + r.URL.EscapedPath() + "?" + query.Encode()
}

func longer(text string, limit int) bool { return utf8.RuneCountInString(text) > limit }

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func secondsUntil(moment time.Time) string {
	return strconv.Itoa(int(math.Ceil(time.Until(moment).Seconds())))
}

func setAllowance(h http.Header, prefix string, limit, remaining int, reset time.Time) {
	h.Set(prefix+"Limit", strconv.Itoa(limit))
	h.Set(prefix+"Remaining", strconv.Itoa(remaining))
	h.Set(prefix+"Reset", strconv.FormatInt(reset.Unix(), 10))
}

func hasBasic(r *http.Request, user, password string) bool {
	gotUser, gotPassword, ok := r.BasicAuth()
	return ok && gotUser == user && gotPassword == password
}

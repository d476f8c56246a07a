package skillhost

import (
	"fmt"
	"unicode/utf8"

	"skillhost/internal/host"
)

// Store is one set of durable keys. Values are stored as JSON, so a version in another language can
// read them. It needs permissions.state.
type Store string

const (
	// State is shared by all callers and versions of the skill.
	State Store = "skill"
	// UserState is for the skill and the calling user. It fails with "no_user" if there is none.
	UserState Store = "user"
)

// Get decodes the value of key into value, and says whether there was one.
func (s Store) Get(key string, value any) (found bool, err error) {
	text, err := askAbout[*string](s, "state.get", key, host.Fields{})
	if text == nil {
		return false, err
	}
	return true, host.Decode([]byte(*text), value)
}

// Set stores value at key.
func (s Store) Set(key string, value any) error {
	text, err := host.Encode(value)
	if err == nil {
		_, err = askAbout[any](s, "state.set", key, host.Fields{"value": string(text)})
	}
	return err
}

// Delete removes key, if it is there.
func (s Store) Delete(key string) error {
	_, err := askAbout[any](s, "state.delete", key, host.Fields{})
	return err
}

// Keys returns every key that starts with prefix, in byte order.
func (s Store) Keys(prefix string) ([]string, error) {
	keys, fields := []string{}, host.Fields{"scope": s, "prefix": prefix}
	for {
		page, err := host.Ask[[]string]("state.keys", fields)
		if len(page) == 0 {
			return keys, err
		}
		keys, fields["after"] = append(keys, page...), page[len(page)-1]
	}
}

// Update replaces a value atomically, and returns the new one. change gets the zero value for an
// absent key, and runs again if another call wrote the key meanwhile.
func Update[T any](store Store, key string, change func(T) T) (T, error) {
	for {
		var value T
		old, err := askAbout[*string](store, "state.get", key, host.Fields{})
		if old != nil {
			err = host.Decode([]byte(*old), &value)
		}
		if err != nil {
			return value, err
		}
		value = change(value)
		text, err := host.Encode(value)
		if err != nil {
			return value, err
		}
		fields := host.Fields{"old": old, "new": string(text)}
		if swapped, err := askAbout[bool](store, "state.swap", key, fields); swapped || err != nil {
			return value, err
		}
	}
}

func askAbout[T any](store Store, operation, key string, fields host.Fields) (none T, _ error) {
	// JSON would put U+FFFD for the odd bytes, and so make one key of several.
	if !utf8.ValidString(key) {
		return none, &Error{Kind: "invalid_request", Message: fmt.Sprintf("the key %q is not UTF-8", key)}
	}
	fields["scope"], fields["key"] = store, key
	return host.Ask[T](operation, fields)
}

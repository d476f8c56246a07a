//go:build !wasip1

package skillhosttest

import (
	"slices"
	"strings"

	"skillhost"
)

// The user is empty for the skill's own keys.
type slot struct{ user, key string }

func (h *Host) stored(operation string, r request) (any, error) {
	at := slot{key: r.Key}
	if r.Scope == skillhost.UserState {
		if at.user = h.Caller.User; at.user == "" {
			return nil, &skillhost.Error{Kind: "no_user", Message: "the call names no user"}
		}
	}
	value, found := h.state[at]
	switch operation {
	case "state.get":
		if found {
			return value, nil
		}
	case "state.set":
		h.state[at] = *r.Value
	case "state.delete":
		delete(h.state, at)
	case "state.swap":
		holds := found == (r.Old != nil) && (!found || value == *r.Old)
		if holds {
			h.state[at] = *r.New
		}
		return holds, nil
	case "state.keys":
		var keys []string
		for other := range h.state {
			isLater := r.After == nil || other.key > *r.After
			if other.user == at.user && strings.HasPrefix(other.key, r.Prefix) && isLater {
				keys = append(keys, other.key)
			}
		}
		slices.Sort(keys)
		return keys, nil
	}
	return nil, nil
}

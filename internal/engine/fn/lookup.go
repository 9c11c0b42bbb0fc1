package fn

import "strings"

// Has reports whether a function is registered. Unlike Find, it is quick when none is.
func (r *Registry) Has(name string) bool { return r.functions[name] != nil }

// HasModule reports whether any function of a module is registered.
func (r *Registry) HasModule(module string) bool {
	if strings.Contains(module, ".") {
		return false
	}
	prefix := module + "."
	for name := range r.functions {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

//go:build !windows

package locale

func systemLanguage() string { return "" }

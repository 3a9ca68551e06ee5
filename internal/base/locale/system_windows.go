package locale

import "golang.org/x/sys/windows"

// systemLanguage returns the user's display language, such as zh-CN.
func systemLanguage() string {
	languages, err := windows.GetUserPreferredUILanguages(windows.MUI_LANGUAGE_NAME)
	if err != nil || len(languages) == 0 {
		return ""
	}
	return languages[0]
}

package main

import (
	"fmt"
	"path/filepath"

	"agentchat/internal/base/store"
)

// installSkills writes skills of a usual size into home. One in five has a folded description.
func installSkills(home string, count int) error {
	text := newTextGenerator()
	for i := range count {
		name := fmt.Sprintf("skill-%d", i)
		description := text.words(40, " ")
		if i%5 == 0 {
			description = ">\n  " + description
		}
		file := fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, text.words(1500, " "))
		if err := store.Write(filepath.Join(home, ".agents", "skills", name, "SKILL.md"), []byte(file)); err != nil {
			return err
		}
	}
	return nil
}

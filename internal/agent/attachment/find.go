package attachment

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"agentchat/internal/tools/files"
)

// searchTime bounds a search, which holds up the keyboard.
const searchTime = 500 * time.Millisecond

// FindLast returns line from its last mention on, and the files below the working folder whose paths hold that text
// in any case. Those whose own name begins with it come first, and then the nearest.
func FindLast(ctx context.Context, line string) (mention string, paths []string) {
	matches := mentionStart().FindAllStringIndex(line, -1)
	if len(matches) == 0 {
		return "", nil
	}
	text := line[matches[len(matches)-1][1]:]
	if text == "" {
		return "", nil
	}
	folder, err := files.Open(".", files.Options{ReadOnly: true})
	if err != nil {
		return "", nil
	}
	defer folder.Close()
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	wanted := strings.ToLower(text)
	var best, others []string
	for name := range folder.Names(ctx) {
		lower := strings.ToLower(name)
		switch {
		case strings.HasPrefix(path.Base(lower), wanted):
			best = append(best, name)
		case strings.Contains(lower, wanted) && len(others) < maxCompletions:
			others = append(others, name)
		}
		if len(best) == maxCompletions {
			break
		}
	}
	paths = slices.Concat(best, others)
	return "@" + text, paths[:min(len(paths), maxCompletions)]
}

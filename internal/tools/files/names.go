package files

import (
	"context"
	"iter"
	"path"
)

// Names yields the files that are not ignored, the nearest first, until ctx ends. It follows no link to a folder.
func (w *Workspace) Names(ctx context.Context) iter.Seq[string] {
	type folder struct {
		name  string
		rules []ignoreRule // from the folders above
	}
	return func(yield func(string) bool) {
		for queue := []folder{{".", w.outerRules(ctx)}}; len(queue) > 0; queue = queue[1:] {
			dir := queue[0]
			rules := w.withIgnoreFile(dir.rules, dir.name)
			entries, _ := w.entries(dir.name) // what cannot be read has no names
			for _, entry := range entries {
				name := path.Join(dir.name, entry.Name())
				switch {
				case ctx.Err() != nil:
					return
				case walk{}.skips(entry.Name()), ignores(rules, name, entry.IsDir()):
				case entry.IsDir():
					queue = append(queue, folder{name, rules})
				case !yield(name):
					return
				}
			}
		}
	}
}

package files

import (
	"context"
	"fmt"
	"time"

	"github.com/djherbis/times"
)

type infoArgs struct {
	Path string `json:"path" jsonschema:"Relative to the root"`
}

type infoResult struct {
	Path     string    `json:"path"`
	Type     string    `json:"type"`
	Target   string    `json:"target,omitempty"`
	Size     int64     `json:"size"`
	Mode     string    `json:"mode"`
	Modified time.Time `json:"modified"`
	Accessed time.Time `json:"accessed"`
	Created  time.Time `json:"created,omitzero"`
}

func (w *Workspace) fileInfo(_ context.Context, args infoArgs) (infoResult, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return infoResult{}, err
	}
	target := w.follow(name)
	info, err := w.root.Stat(target)
	if err := checkStat(name, info, err); err != nil {
		return infoResult{}, err
	}
	stamps := times.Get(info)
	result := infoResult{
		Path: name, Type: "file", Size: info.Size(), Mode: fmt.Sprintf("%04o", info.Mode().Perm()),
		Modified: stamps.ModTime(), Accessed: stamps.AccessTime(),
	}
	if stamps.HasBirthTime() {
		result.Created = stamps.BirthTime()
	}
	if info.IsDir() {
		result.Type = "directory"
	}
	if target != name {
		result.Target = target
	}
	return result, nil
}

package agent

import (
	"context"
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"agentchat/internal/agent/instructions"
	"agentchat/internal/base/store"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// maxFromSearch is the most files of instructions that a search's hits bring. With more, it has not settled on a place.
const maxFromSearch = 3

// subfolders finds the instructions below the working folder, when their files come up.
type subfolders struct {
	env      *Env
	reader   instructions.Reader // of the project, trusted or not
	inPrompt []string            // the files that the system prompt has
	reported sync.Map            // the problems that the user knows of

	mu    sync.Mutex
	trust trust
}

// trust is the user's word on a project's instructions.
type trust int

const (
	undecided trust = iota
	granted
	withheld
)

// isTrusted asks only once, and only if the folder had nothing to ask about at the start.
func (s *subfolders) isTrusted(ctx context.Context, caller *tools.Caller, files []string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trust == undecided {
		project := instructions.Project{Folders: s.reader.Project.Folders, Files: files}
		var err error
		s.trust, err = s.env.askTrust(ctx, caller, project)
		if err != nil && ctx.Err() == nil {
			caller.Events.Report(trace.Warning, err)
		}
	}
	return s.trust == granted
}

// filesFor returns the files of instructions that cover paths, but for those in known.
func (s *subfolders) filesFor(paths, known []string) (files []string) {
	for _, path := range paths {
		for _, file := range s.reader.Project.Below(path) {
			if !slices.Contains(files, file) && !slices.Contains(known, sensitive.Resolve(file)) {
				files = append(files, file)
			}
		}
	}
	return files
}

// instructionsFor returns the subfolders' instructions for these paths that the chat does not hold yet.
func (s *scope) instructionsFor(ctx context.Context, named, hits []string) (due []tools.Standing) {
	below := s.host.Catalogue.guidance().subfolders
	if below == nil || len(named)+len(hits) == 0 {
		return nil
	}
	known := slices.Clone(below.inPrompt)
	for _, standing := range s.chat.Standing() {
		known = append(known, standing.Name)
	}
	paths := below.filesFor(named, known)
	if found := below.filesFor(hits, known); len(found) <= maxFromSearch {
		paths = append(paths, found...)
	}
	if len(paths) == 0 || !below.isTrusted(ctx, s.caller, paths[:1]) {
		return nil
	}
	for _, path := range paths {
		files, problems := below.reader.ReadSubfolder(path, known)
		for _, problem := range problems {
			if _, isOld := below.reported.LoadOrStore(problem.Error(), true); !isOld {
				s.caller.Events.Report(trace.Warning, problem)
			}
		}
		for _, file := range files {
			known = append(known, file.Path)
			due = append(due, tools.Standing{Name: file.Path, Text: file.Text})
		}
		if len(files) > 0 {
			name, _ := filepath.Rel(s.host.env.Folder.Dir, path) // it is below
			s.caller.Events.Sayf(trace.Note, "added the instructions in %s", name)
		}
	}
	return due
}

// attachInstructions adds to m the instructions for the files and folders that are attached to it.
func (s *scope) attachInstructions(ctx context.Context, m *loop.Message) {
	var paths []string
	for _, part := range m.Attachments {
		if part.Kind != loop.File && part.Kind != loop.Folder {
			continue
		}
		if path, err := filepath.Abs(store.ExpandHome(part.URI)); err == nil {
			paths = append(paths, path)
		}
	}
	for _, standing := range s.instructionsFor(ctx, paths, nil) {
		m.Attachments = append(m.Attachments, loop.Instruct(standing))
	}
}

// An instructingExecutor adds to each result the instructions for the files that the call concerns.
type instructingExecutor struct {
	loop.Executor
	scope *scope
}

// RunAll implements loop.Executor.
func (e instructingExecutor) RunAll(ctx context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	return func(yield func(loop.Call, tools.Result) bool) {
		for call, result := range e.Executor.RunAll(ctx, calls) {
			result.Standing = slices.Concat(result.Standing, e.due(ctx, call, result))
			if !yield(call, result) {
				return
			}
		}
	}
}

func (e instructingExecutor) due(ctx context.Context, call loop.Call, result tools.Result) []tools.Standing {
	table, err := e.scope.host.Catalogue.Table(ctx)
	if err != nil || result.Refused || table.Get(call.Name) == nil {
		return nil
	}
	named, hits := e.scope.executor.Paths(table.Get(call.Name), call.Args, result)
	return e.scope.instructionsFor(ctx, named, hits)
}

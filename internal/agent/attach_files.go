package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/agent/attachment"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/tools/files"
	"agentchat/internal/trace"
)

// readNamedFiles reads the files of --file, so that a bad one stops the command before anything is typed or sent.
func (a *Attachments) readNamedFiles() error {
	paths := a.options.Files
	if len(paths) > maxAttachments {
		err := fmt.Errorf("a message takes up to %d files, and --file names %d", maxAttachments, len(paths))
		return fault.Usage(err, "name fewer, or name their folder")
	}
	for _, path := range paths {
		file, err := a.readFile(path)
		if err != nil {
			return fault.Usage(err, "--file takes a text file, a folder or, with --vision, a picture")
		}
		a.namedFiles = append(a.namedFiles, file)
	}
	return nil
}

func (a *Attachments) readFile(path string) (loop.Attachment, error) {
	content, err := attachment.Read(path)
	if err != nil {
		return loop.Attachment{}, err
	}
	if files.IsNotebook(path) {
		if cells, ok := files.Cells(content.Text); ok {
			content.Text = cells
		}
	}
	file := loop.Attachment{Kind: loop.File, URI: path, Content: tools.Result{Text: content.Text}}
	if content.IsFolder {
		file.Kind = loop.Folder
	}
	if content.Image == nil {
		return file, nil
	}
	if !a.model.settings.Model.Vision {
		err := fmt.Errorf("%s is a picture, which needs --vision and a model that takes images", path)
		return loop.Attachment{}, err
	}
	saved, err := store.SaveImage(a.host.env.Paths.Media(), content.Image)
	if err != nil {
		return loop.Attachment{}, fmt.Errorf("cannot save a copy of %s: %w", path, err)
	}
	mime := store.ImageType(content.Image)
	file.Content.Images = []tools.Image{{Path: saved, MIME: mime}}
	file.Content.Text = fmt.Sprintf("[%s, %d bytes]", mime, len(content.Image))
	return file, nil
}

// mentionedFiles reads what input writes as @PATH. One that cannot be read is reported, and the message still goes.
func (a *Attachments) mentionedFiles(input Input) (files []loop.Attachment) {
	if !input.FromTerminal {
		return nil
	}
	paths, missing := attachment.Mentions(input.Typed)
	for _, word := range missing {
		a.caller.Events.Sayf(trace.Note, "there is no file %s, so @%[1]s is sent as text", word)
	}
	if len(paths) > maxAttachments {
		a.caller.Events.Sayf(trace.Warning, "a message takes up to %d files, so those from %s on are not attached",
			maxAttachments, paths[maxAttachments])
		paths = paths[:maxAttachments]
	}
	for _, path := range paths {
		file, err := a.readFile(path)
		if err != nil {
			a.caller.Events.Report(trace.Warning, fmt.Errorf("not attached: %w", err))
			continue
		}
		files = append(files, file)
	}
	return files
}

// attachLocal adds to m what waits for the next message, and then more. Each is held back if it is large.
// This is the door for all that the user gives: a model that has not seen a secret cannot pass it on.
func (a *Attachments) attachLocal(ctx context.Context, m *loop.Message, more []loop.Attachment) {
	secrets := a.host.env.Secrets
	m.Text = secrets.Text(m.Text)
	for _, part := range slices.Concat(a.waiting, more) {
		part.URI = secrets.Text(part.URI)
		part.Content = part.Content.Rewrite(secrets.Text)
		if part.Kind == loop.File {
			part.Content = a.executor.Attached(part.URI, a.budget.HoldFile(part.Content))
		} else {
			part.Content = a.budget.Hold(nil, part.Content)
		}
		m.Attachments = append(m.Attachments, part)
		if part.Content.Partial {
			a.caller.Events.Sayf(trace.Note, "attached %s; it is large, so the model reads it in parts", part.URI)
		} else if part.Kind != loop.Command {
			a.caller.Events.Sayf(trace.Note, "attached %s", part.URI)
		}
	}
	a.waiting = nil
	a.attachInstructions(ctx, m)
	a.holdAttachments(m)
}

// holdAttachments tells the guard if the messages hold the user's own data. A resource is its server's output.
func (a *Attachments) holdAttachments(messages ...*loop.Message) {
	isLocal := func(part loop.Attachment) bool {
		return part.Kind != "" && part.Kind != loop.Skill && part.Kind != loop.Instructions && part.LookedWith == ""
	}
	holdsOne := func(m *loop.Message) bool { return slices.ContainsFunc(m.Attachments, isLocal) }
	if slices.ContainsFunc(messages, holdsOne) {
		a.guard.HoldAttachment()
	}
}

// addImage saves a picture, and names its file in the text for a model that cannot see it later.
func (a *Attachments) addImage(message *loop.Message, data []byte) error {
	mime := store.ImageType(data)
	if !a.model.settings.Model.Vision {
		return fault.Usage(fmt.Errorf("the input is a picture (%s), not text", mime),
			"give --vision, with a model that takes images")
	}
	path, err := store.SaveImage(a.host.env.Paths.Media(), data)
	if err != nil {
		return fmt.Errorf("cannot save the picture: %w", err)
	}
	message.Images = []tools.Image{{Path: path, MIME: mime}}
	note := fmt.Sprintf("[%s, %d bytes, saved as %s]", mime, len(data), path)
	message.Text = strings.TrimLeft(message.Text+"\n\n"+note, "\n")
	return nil
}

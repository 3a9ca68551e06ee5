package agent

import (
	"fmt"
	"slices"

	"agentchat/internal/agent/attachment"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// readNamedFiles reads the files of --file, so that a bad one stops the command before anything is typed or sent.
func (c *Conversation) readNamedFiles() error {
	paths := c.options.Chat.Files
	if len(paths) > maxAttachments {
		err := fmt.Errorf("a message takes up to %d files, and --file names %d", maxAttachments, len(paths))
		return fault.Usage(err, "name fewer, or name their folder")
	}
	for _, path := range paths {
		file, err := c.readFile(path)
		if err != nil {
			return fault.Usage(err, "--file takes a text file, a folder or, with --vision, a picture")
		}
		c.namedFiles = append(c.namedFiles, file)
	}
	return nil
}

func (c *Conversation) readFile(path string) (loop.Attachment, error) {
	content, err := attachment.Read(path)
	if err != nil {
		return loop.Attachment{}, err
	}
	file := loop.Attachment{Kind: loop.File, URI: path, Content: tools.Result{Text: content.Text}}
	if content.IsFolder {
		file.Kind = loop.Folder
	}
	if content.Image == nil {
		return file, nil
	}
	if !c.settings.Model.Vision {
		err := fmt.Errorf("%s is a picture, which needs --vision and a model that takes images", path)
		return loop.Attachment{}, err
	}
	saved, err := store.SaveImage(c.host.env.Paths.Media(), content.Image)
	if err != nil {
		return loop.Attachment{}, fmt.Errorf("cannot save a copy of %s: %w", path, err)
	}
	mime := store.ImageType(content.Image)
	file.Content.Images = []tools.Image{{Path: saved, MIME: mime}}
	file.Content.Text = fmt.Sprintf("[%s, %d bytes]", mime, len(content.Image))
	return file, nil
}

// mentionedFiles reads what input writes as @PATH. One that cannot be read is reported, and the message still goes.
func (c *Conversation) mentionedFiles(input Input) (files []loop.Attachment) {
	if !input.FromTerminal {
		return nil
	}
	paths, missing := attachment.Mentions(input.Typed)
	for _, word := range missing {
		c.caller.Events.Sayf(trace.Note, "there is no file %s, so @%[1]s is sent as text", word)
	}
	if len(paths) > maxAttachments {
		c.caller.Events.Sayf(trace.Warning, "a message takes up to %d files, so those from %s on are not attached",
			maxAttachments, paths[maxAttachments])
		paths = paths[:maxAttachments]
	}
	for _, path := range paths {
		file, err := c.readFile(path)
		if err != nil {
			c.caller.Events.Report(trace.Warning, fmt.Errorf("not attached: %w", err))
			continue
		}
		files = append(files, file)
	}
	return files
}

// attachLocal adds to m what waits for the next message, and then more. Each is held back if it is large.
func (c *Conversation) attachLocal(m *loop.Message, more []loop.Attachment) {
	secrets := c.host.env.Secrets
	for _, part := range slices.Concat(c.waiting, more) {
		part.URI = secrets.Text(part.URI)
		part.Content = part.Content.Rewrite(secrets.Text)
		if part.Kind != loop.Skill { // instructions are of no use in part
			part.Content = c.budget.Hold(nil, part.Content)
		}
		if part.Kind == loop.File {
			part.Content = c.executor.Attached(part.URI, part.Content)
		}
		m.Attachments = append(m.Attachments, part)
		if part.Content.Partial {
			c.caller.Events.Sayf(trace.Note, "attached %s; it is large, so the model reads it in parts", part.URI)
		} else if part.Kind != loop.Command {
			c.caller.Events.Sayf(trace.Note, "attached %s", part.URI)
		}
	}
	c.waiting = nil
	c.holdAttachments(m)
}

// holdAttachments tells the guard if the messages hold the user's own data. A resource is its server's output.
func (c *Conversation) holdAttachments(messages ...*loop.Message) {
	isLocal := func(part loop.Attachment) bool { return part.Kind != "" && part.Kind != loop.Skill }
	holdsOne := func(m *loop.Message) bool { return slices.ContainsFunc(m.Attachments, isLocal) }
	if slices.ContainsFunc(messages, holdsOne) {
		c.guard.HoldAttachment()
	}
}

package agent

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentchat/internal/agent/instructions"
	"agentchat/internal/agent/skills"
	"agentchat/internal/base/locale"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// guidance is the standing instructions and the skills. Only a chat has any: a flow or a test runs alike for everyone.
type guidance struct {
	instructions string      // a part of the system prompt
	subfolders   *subfolders // nil for none
	skills       skills.Set
	tools        []*tools.Tool // use_skill, if there are skills
	takesServed  bool          // servers' skills join them
}

func noGuidance() guidance { return guidance{} }

// ownGuidance returns where the user keeps instructions and skills. Of two skills with one name, the later wins.
func (e *Env) ownGuidance() (file string, skillFolders []string) {
	dir := filepath.Dir(e.Paths.Config())
	if home, err := os.UserHomeDir(); err == nil {
		skillFolders = append(skillFolders, filepath.Join(home, ".agents", "skills"))
	}
	return filepath.Join(dir, instructions.FileName), append(skillFolders, filepath.Join(dir, "skills"))
}

// Project finds the instructions and skills of the working folder's repository, trusted or not.
func (e *Env) Project() instructions.Project {
	file, skillFolders := e.ownGuidance()
	return instructions.FindProject(e.Folder.Dir, append(skillFolders, file))
}

// askTrust returns the user's word on project, and asks for it if it must.
func (e *Env) askTrust(ctx context.Context, user *tools.Caller, project instructions.Project) (trust, error) {
	names := strings.Join(project.Names(), ", ")
	if names == "" {
		return undecided, nil
	}
	trusted, err := e.Folder.InstructionsTrusted(project.Folders)
	if trusted {
		return granted, nil
	}
	if err != nil {
		return withheld, err
	}
	question := locale.Sprintf("This folder has instructions that the model would follow: %s", names)
	if user.Ask.Confirm(ctx, question, "Trust them, and later edits to them?") {
		return granted, e.Folder.TrustInstructions()
	}
	if ctx.Err() != nil {
		return undecided, ctx.Err()
	}
	user.Events.Sayf(trace.Note, "left out until you trust this folder with `agentchat trust`: %s", names)
	return withheld, nil
}

// loadGuidance asks for trust if it must, and reads in the background. What it returns waits for that.
func (e *Env) loadGuidance(ctx context.Context, skip bool) (func() guidance, error) {
	if skip {
		return noGuidance, nil
	}
	project := e.Project()
	word, err := e.askTrust(ctx, &tools.Caller{Ask: e.Ask, Events: e.Events}, project)
	if err != nil {
		return nil, err
	}
	wait := sync.OnceValue(func() guidance { return e.readGuidance(project, word) })
	go wait()
	return wait, nil
}

func (e *Env) readGuidance(project instructions.Project, word trust) guidance {
	file, skillFolders := e.ownGuidance()
	paths := sync.OnceValue(func() sensitive.Paths { return sensitive.New(append(e.Paths.Written(), e.File.Path)...) })
	isSecret := func(path string) bool { return paths().IsSecret(path) }
	reader := instructions.Reader{Own: file, Project: project, IsSecret: isSecret, Redact: e.Secrets.Text}
	g := guidance{takesServed: true, subfolders: &subfolders{env: e, reader: reader, trust: word}}
	if word != granted {
		reader.Project = instructions.Project{}
	}
	files, unread := reader.Read()
	for _, file := range files {
		g.instructions += "\n\n" + file.Text
		g.subfolders.inPrompt = append(g.subfolders.inPrompt, file.Path)
	}

	var places []skills.Place
	for _, dir := range skillFolders {
		places = append(places, skills.Place{Dir: dir, Own: true})
	}
	for _, dir := range reader.Project.SkillFolders {
		places = append(places, skills.Place{Dir: dir, Check: project.Check})
	}
	set, broken := skills.Find(places)
	for _, problem := range slices.Concat(unread, broken) {
		e.Events.Report(trace.Warning, problem)
	}
	g.skills = set
	if len(set) > 0 {
		g.tools = []*tools.Tool{set.Tool()}
	}
	return g
}

// SendSkill runs a turn on input, with the skill's instructions attached.
func (c *Conversation) SendSkill(ctx context.Context, skill skills.Skill, input Input) error {
	content, err := c.loadSkill(ctx, skill, input.Text)
	if err != nil {
		return err
	}
	input.Text = strings.TrimSpace("Use the skill " + skill.Name + ", which is attached. " + input.Text)
	return c.turn(ctx, func() error { // within the turn, so that a hit of the scan counts for it
		input.attachments = []loop.Attachment{
			{Kind: loop.Skill, URI: skill.Name, Content: c.admitSkill(ctx, skill, content)},
		}
		return c.addInput(ctx, input)
	})
}

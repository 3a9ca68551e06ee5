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
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// guidance is the standing instructions and the skills. Only a chat has any: a flow or a test runs alike for everyone.
type guidance struct {
	instructions string // a part of the system prompt
	skills       skills.Set
	tools        []*tools.Tool // use_skill, if there are skills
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

// trustedProject returns the project if the user trusts it, and otherwise an empty one.
func (e *Env) trustedProject(ctx context.Context) (instructions.Project, error) {
	project := e.Project()
	names := strings.Join(project.Names(), ", ")
	if names == "" {
		return project, nil
	}
	trusted, err := e.Folder.InstructionsTrusted(project.Folders)
	if trusted {
		return project, nil
	}
	if err != nil {
		return instructions.Project{}, err
	}
	question := locale.Sprintf("This folder has instructions that the model would follow: %s", names)
	if e.Ask.Confirm(ctx, question, "Trust them, and later edits to them?") {
		return project, e.Folder.TrustInstructions()
	}
	if ctx.Err() == nil {
		e.Events.Sayf(trace.Note, "left out until you trust this folder with `agentchat trust`: %s", names)
	}
	return instructions.Project{}, ctx.Err()
}

// loadGuidance asks for trust if it must, and reads in the background. What it returns waits for that.
func (e *Env) loadGuidance(ctx context.Context, skip bool) (func() guidance, error) {
	if skip {
		return noGuidance, nil
	}
	project, err := e.trustedProject(ctx)
	if err != nil {
		return nil, err
	}
	wait := sync.OnceValue(func() guidance { return e.readGuidance(project) })
	go wait()
	return wait, nil
}

func (e *Env) readGuidance(project instructions.Project) guidance {
	file, skillFolders := e.ownGuidance()
	var places []skills.Place
	for _, dir := range skillFolders {
		places = append(places, skills.Place{Dir: dir, Own: true})
	}
	for _, dir := range project.SkillFolders {
		places = append(places, skills.Place{Dir: dir, Check: project.Check})
	}
	prompt, unread := instructions.Read(file, project, e.Secrets.Text)
	set, broken := skills.Find(places)
	for _, problem := range slices.Concat(unread, broken) {
		e.Events.Report(trace.Warning, problem)
	}
	g := guidance{instructions: prompt, skills: set}
	if len(set) > 0 {
		g.tools = []*tools.Tool{set.Tool()}
	}
	return g
}

// SendSkill runs a turn on input, with the skill's instructions attached.
func (c *Conversation) SendSkill(ctx context.Context, skill skills.Skill, input Input) error {
	text, err := skill.Read("")
	if err != nil {
		return err
	}
	input.Text = strings.TrimSpace("Use the skill " + skill.Name + ", which is attached. " + input.Text)
	input.attachments = []loop.Attachment{{Kind: loop.Skill, URI: skill.Name, Content: tools.Result{Text: text}}}
	return c.Send(ctx, input)
}

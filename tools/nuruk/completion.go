package main

import (
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed completion
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}. Put source <(nuruk completion bash) in the shell's start-up file, or for fish: nuruk completion fish | source."`
}

func (c *completionCmd) Run(con *console) error {
	script, err := completionScripts.ReadFile("completion/" + c.Shell)
	if err == nil {
		_, err = con.out.Write(script)
	}
	return err
}

// completeCmd is what the scripts call, with the words up to the cursor. With no answer, they offer files.
type completeCmd struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCmd) Run(con *console, parsed *kong.Context) error {
	if len(c.Words) == 0 {
		c.Words = []string{""}
	}
	before, word := c.Words[:len(c.Words)-1], c.Words[len(c.Words)-1]
	found := slices.DeleteFunc(choices(parsed.Model.Node, before, word),
		func(choice string) bool { return choice == "" || !strings.HasPrefix(choice, word) })
	if len(found) == 0 {
		return nil
	}
	return con.result(false, nil, strings.Join(found, "\n"))
}

// descend returns the command that some words lead to.
func descend(node *kong.Node, words []string) *kong.Node {
	for _, word := range words {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	return node
}

// flagsOf includes those of a command's default subcommand.
func flagsOf(node *kong.Node) []*kong.Flag {
	if node.DefaultCmd != nil {
		node = node.DefaultCmd
	}
	return slices.Concat(node.AllFlags(true)...)
}

func choices(root *kong.Node, before []string, word string) (all []string) {
	node := descend(root, before)
	for _, flag := range flagsOf(node) {
		if len(before) > 0 && before[len(before)-1] == "--"+flag.Name && !flag.IsBool() {
			return flag.EnumSlice()
		} else if strings.HasPrefix(word, "-") {
			all = append(all, "--"+flag.Name)
		}
	}
	for _, child := range node.Children {
		if !child.Hidden {
			all = append(all, child.Name)
		}
	}
	for _, argument := range node.Positional {
		all = append(all, argument.EnumSlice()...)
	}
	return all
}

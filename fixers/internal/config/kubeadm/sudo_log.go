package kubeadm

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

var (
	// sudoEntry matches the message for a command that sudo ran as root. That of a
	// refused command has the reason before these fields.
	sudoEntry = regexp.MustCompile(
		`^ *\S+ : +(?:(?:HOST|TTY)=\S+ ; )*PWD=([^;]*) ; USER=root ; (?:[A-Z]+=[^;]* ; )*?COMMAND=(.*)$`)
	// sudoContinuation matches the line break with which sudo splits a long message.
	sudoContinuation = regexp.MustCompile(`\n *\S+ : \(command continued\) `)
)

// FindLastCommand returns the last kubeadm init or join in sudo's messages, oldest first, or
// nil. It ignores a join that a reset follows, which may have succeeded. An init still
// shows the flags of the next attempt.
func FindLastCommand(log string) *Command {
	var last *Command
	for line := range strings.Lines(sudoContinuation.ReplaceAllString(log, " ")) {
		// A second COMMAND field is text that a user put in a directory name or an argument.
		match := sudoEntry.FindStringSubmatch(strings.TrimSpace(line))
		if match == nil || strings.Count(line, " ; COMMAND=") > 1 {
			continue
		}
		words := findKubeadmWords(match[2])
		command, err := ParseCommand(words)
		switch {
		case err == nil && command.Action != ActionUpgrade && command.ChangesNode():
			last = command
			last.Source = "the last sudo command"
			last.ResolvePaths(match[1])
		case last != nil && last.Action == ActionJoin && slices.Contains(words, "reset"):
			last = nil
		}
	}
	return last
}

// findKubeadmWords splits a command line that runs kubeadm, directly or through nodemend
// kubeadm. It returns nil for another program.
func findKubeadmWords(commandLine string) []string {
	words, err := shellquote.Split(commandLine)
	if err != nil || len(words) < 2 {
		return nil
	}
	if path.Base(words[0]) == "kubeadm" {
		return words
	}
	if path.Base(words[0]) != "nodemend" || words[1] != "kubeadm" {
		return nil
	}
	index := slices.IndexFunc(words, func(word string) bool { return word == "init" || word == "join" || word == "reset" })
	if index < 0 {
		return nil
	}
	return append([]string{"kubeadm"}, words[index:]...)
}

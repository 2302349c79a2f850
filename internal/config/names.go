package config

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/address"
)

const maxNameLength = 255

// checkName refuses a name that is not safe to show, since names appear in logs, records and the web page.
func checkName(of, name string) error {
	switch {
	case name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		return fmt.Errorf("a %s's name must be one line of 1 to %d bytes", of, maxNameLength)
	case address.RedactValue(name) != name:
		return fmt.Errorf("a %s's name is shown and logged, so it cannot be a URL with a password or a query", of)
	}
	return nil
}

// nameStages names each unnamed stage after its element. In the main list, a repeat gets its
// position, as in colorconv-4. In a branch, a stage gets the branch's number, as in framesink-b2,
// so that editing another branch does not rename it. The first branch leaves the number out
// where it can, so that stages keep their names when the end of a list becomes a branch.
func (l *loader) nameStages(p *Pipeline) {
	taken := map[string]bool{}
	for stage := range p.All() {
		if !stage.named {
			continue
		}
		if err := checkName("stage", stage.Name); err != nil {
			l.Report(stage.Place, err)
		} else if taken[stage.Name] {
			l.Report(stage.Place, fmt.Errorf("the stage name %q is used twice in the pipeline %q; change one", stage.Name, p.Name))
		}
		taken[stage.Name] = true
	}
	for i := range p.Stages {
		stage := &p.Stages[i]
		if !stage.named {
			stage.Name = stage.Element.Name
			for taken[stage.Name] {
				stage.Name = fmt.Sprintf("%s-%d", stage.Name, i+1)
			}
			taken[stage.Name] = true
		}
		nameBranches(stage, "-", true, taken)
	}
}

func nameBranches(tee *Stage, suffix string, first bool, taken map[string]bool) {
	for number, branch := range tee.Branches {
		suffix, first := fmt.Sprintf("%sb%d", suffix, number+1), first && number == 0
		for i := range branch {
			stage := &branch[i]
			if !stage.named {
				stage.Name = stage.Element.Name
				if !first || taken[stage.Name] {
					stage.Name += suffix
				}
				for repeat := 2; taken[stage.Name]; repeat++ {
					stage.Name = fmt.Sprintf("%s%s-%d", stage.Element.Name, suffix, repeat)
				}
				taken[stage.Name] = true
			}
			nameBranches(stage, suffix, first, taken)
		}
	}
}

package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Detail  string `xml:",chardata"`
}

// junit makes a violated scenario a failure, and any other that did not pass an error.
func (s *Summary) junit() ([]byte, error) {
	suite := junitSuite{Name: "stoat", Time: s.Seconds}
	for _, scenario := range s.Scenarios {
		test := scenario.junitCase()
		if scenario.Broken() {
			test.Failure = problem("violated", scenario.reasonAndRerun())
			suite.Failures++
		} else if !scenario.Passed {
			test.Error = problem("inconclusive", scenario.reasonAndRerun())
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, test)
	}
	for _, scenario := range s.NotApplicable {
		test := scenario.junitCase()
		test.Skipped = problem("not applicable", scenario.Reason)
		suite.Cases = append(suite.Cases, test)
		suite.Skipped++
	}
	if s.Reason != "" || len(s.Scenarios) == 0 {
		suite.Cases = append(suite.Cases, junitCase{Name: "the run", Class: "stoat", Error: problem("inconclusive", cmp.Or(s.Reason, "no scenario ran"))})
		suite.Errors++
	}
	suite.Tests = len(suite.Cases)
	encoded, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	return append([]byte(xml.Header), encoded...), err
}

// junitCase has the image and the repeat in its class, since CI systems fold cases that have the same names.
func (s *Scenario) junitCase() junitCase {
	class := strings.TrimSpace("stoat " + s.Image)
	if s.Repeat > 0 {
		class += fmt.Sprint(" repeat ", s.Repeat)
	}
	return junitCase{Name: s.Name, Class: class, Time: s.Seconds}
}

func (s *Scenario) reasonAndRerun() string {
	if s.Rerun == "" {
		return s.Reason
	}
	return s.Reason + "\nrun it again: " + s.Rerun
}

func problem(verdict, reason string) *junitProblem {
	return &junitProblem{Message: firstLine(reason), Type: verdict, Detail: reason}
}

package report

import (
	"encoding/xml"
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
	Time     float64 `xml:"time,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Detail  string `xml:",chardata"`
}

// junit makes a violated scenario a failure, and any other that did not pass an error.
func (s *Summary) junit() ([]byte, error) {
	suite := junitSuite{junitCounts: junitCounts{Name: "stoat", Time: s.Seconds}}
	for _, scenario := range s.Scenarios {
		test := junitCase{Name: scenario.Name, Class: "stoat", Time: scenario.Seconds}
		if scenario.Broken() {
			test.Failure = problem("violated", scenario.Reason)
			suite.Failures++
		} else if !scenario.Passed {
			test.Error = problem("inconclusive", scenario.Reason)
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, test)
	}
	if s.Reason != "" {
		suite.Cases = append(suite.Cases, junitCase{Name: "the run", Class: "stoat", Error: problem("inconclusive", s.Reason)})
		suite.Errors++
	}
	suite.Tests = len(suite.Cases)
	encoded, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	return append([]byte(xml.Header), encoded...), err
}

func problem(verdict, reason string) *junitProblem {
	headline, _, _ := strings.Cut(reason, "\n")
	return &junitProblem{Message: headline, Type: verdict, Detail: reason}
}

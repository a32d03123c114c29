//go:build docker

package cluster

import (
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

func TestDockerANodeAnswersSeveralQuestionsAtOnce(t *testing.T) {
	g := NewWithT(t)
	engine, image := connected(t)
	c, err := engine.Boot(t.Context(), Spec{Image: image, Nodes: 1})
	g.Expect(err).NotTo(HaveOccurred())

	answers := make([]int, 5)
	var asking errgroup.Group
	for index := range answers {
		asking.Go(func() error {
			return c.Nodes[0].Eval(t.Context(), &answers[index], "timer:sleep(500), hd(Args) + 1", index)
		})
	}
	g.Expect(asking.Wait()).To(Succeed())
	g.Expect(answers).To(Equal([]int{1, 2, 3, 4, 5}))
}

"""What a launch makes besides EC2's instances and their leftovers."""

from tests.fakes.services import make
from tests.simulation.layouts import DAY, KEEP

_TAKES = (0, 0, 120, 120, 1200)


def build(cluster, rng, tally, kinds_change):
    """Give some clusters a few. `kinds_change` says whether this history changes that setting."""
    builder = _Builder(cluster, rng, tally, kinds_change)
    makers = (
        *(builder.gateway, builder.balancers, builder.host, builder.eks, builder.emr),
        *(builder.sagemaker, builder.reported),
    )
    # Most of them would keep a parked cluster from ever ending.
    for maker in rng.sample(makers, rng.choice((*[0] * (9 if cluster.may_stop else 2), 1, 2, 3))):
        maker()


class _Builder:
    def __init__(self, cluster, rng, tally, kinds_change):
        self.cluster, self.region, self.tags = cluster, cluster.region, cluster.tags
        self.rng, self.tally, self.kinds_change = rng, tally, kinds_change

    def gateway(self):
        place = {"vpc": f"vpc-{len(self.region.resources)}", "subnets": ("subnet-private",)}
        maker = self.rng.choice((make.nat_gateway, make.vpc_endpoint))
        made = maker(self.region, self.tags, private_dns=True, **place, **self._slowly())
        table = next(t for t in self.region.alive("route-table") if t.vpc == made.vpc)
        table.routes = (made,)
        self._own("network", [made], spared=bool(self._bystanders(**place)))

    def balancers(self):
        users, options = self._bystanders(), self._slowly()
        if self.rng.random() < 0.3:
            made = [make.classic_balancer(self.region, self.tags, users, **options)]
        else:
            group = make.target_group(self.region, self.tags, users)
            protected = not users and self._is_protected("network")
            made = [make.balancer(self.region, self.tags, [group], protected=protected, **options)]
            made.append(group)
        self._own("network", made, spared=bool(users))

    def host(self):
        host = make.host(self.region, self.tags)
        self._own("hosts", [host], spared=bool(self._bystanders(uses=(host,))))

    def eks(self):
        region, tags, protected = self.region, self.tags, self._is_protected("eks")
        whole = make.eks_cluster(region, tags, protected=protected, **self._slowly())
        spared = not protected and self.rng.random() < 0.25
        node_tags = self._node_tags("eks") if not spared else {}
        made = [whole, make.node_group(region, whole, tags, 2, node_tags, **self._slowly())]
        if self.rng.random() < 0.3:
            made.append(make.fargate_profile(region, whole, tags, **self._slowly()))
        if spared:
            self.tally("EKS clusters with a node group that must stay")
            make.node_group(region, whole, self.rng.choice((tags | KEEP, {})))
        self._own("eks", made, spared)

    def emr(self):
        options = {"protected": self._is_protected("emr"), **self._slowly()}
        made = make.emr_cluster(self.region, self.tags, 2, self._node_tags("emr"), **options)
        self._own("emr", [made])

    def sagemaker(self):
        job = self.rng.choice(("training-job", "processing-job", "transform-job"))
        what = self.rng.choice(("endpoint", "endpoint", job, "notebook-instance"))
        kept = self.rng.random() < 0.15
        ready_at = self.region.now() + self.rng.choice((0, 300)) * (what != job)
        tags = self.tags | KEEP if kept else self.tags
        made = [make.sagemaker(self.region, what, tags, ready_at=ready_at, **self._slowly())]
        if what == "endpoint" and self.rng.random() < 0.4:
            options = {"parent": made[0], **self._slowly()}
            made.append(make.sagemaker(self.region, "inference-component", self.tags, **options))
        self._own("sagemaker", made, spared=kept)

    def reported(self):
        made = make.reported(self.region, self.rng.choice(make.REPORTED[:-1]), self.tags)
        if self.rng.random() < 0.6:
            self.cluster.to_report.append(made)
        else:
            self.tally("resources that only the Tagging API remembers")
            made.change(self.region.now(), state="deleted", ended=self.region.now())
            self.cluster.long_gone.add(made.id)

    def _own(self, group, made, spared=False):
        """Whatever this does not add to `cluster.made` must survive."""
        cluster = self.cluster
        if spared or not any(group in settings.kinds for settings in cluster.settings):
            self.tally("extras that must stay")
            cluster.to_report.extend(each for each in made if each.kind != "target-group")
            return
        made += [c for each in made for c in each.children if c.kind == "auto-scaling-group"]
        cluster.made.extend(made)
        cluster.groups |= dict.fromkeys(made, group)
        if not self._surely_deletes(group):
            cluster.may_stay.update(made)

    def _surely_deletes(self, group):
        return not self.kinds_change and group in self.cluster.settings[0].kinds

    def _slowly(self):
        return {"delete_takes": self.rng.choice(_TAKES)}

    def _is_protected(self, group):
        protected = self._surely_deletes(group) and self.rng.random() < 0.1
        if protected:
            self.tally("extras with deletion protection")
        return protected

    def _node_tags(self, group):
        """Tagged nodes of a cluster that stays are a controller's, which other tests cover."""
        return self.tags if self._surely_deletes(group) and self.rng.random() < 0.6 else {}

    def _bystanders(self, **options):
        if self.rng.random() < 0.75:
            return []
        self.tally("extras that a bystander depends on")
        outsider = self.region.instance(lag=0, born=self.region.now() - DAY, **options)
        self.cluster.outsiders.add(outsider)
        return [outsider]

name: leaksweep
description: >-
  Opens a leaksweep intent for this job, keeps it alive across the later steps, tags what they
  create, and tears that down when the job ends.

inputs:
  name:
    description: >-
      The cluster's name. The default is made of the repository, the job, the run, the attempt and a
      random part, so that no other job has it.
  region:
    description: >-
      The cluster's regions, separated by commas, spaces or lines. The default is every region that
      the stack watches.
  ttl:
    description: A time to live, such as 8h. The cluster then stays up if the job succeeds.
  forever:
    description: If true, the cluster has no expiry, and stays up if the job succeeds.
    default: "false"
  on-expiry:
    description: What happens when the cluster's lifetime is over, terminate (the default) or stop.
  keep-stopped:
    description: How long a parked cluster is kept before it is terminated, such as 3d, or forever.
  keep-disks:
    description: How long snapshots of its disks are kept if leaksweep terminates it, such as 3d, or off.
  idle:
    description: Stop the cluster once it has been idle for this long, such as 2h.
  lease:
    description: How long each heartbeat lasts, such as 30m. The default is the stack's Lease.
  nodes:
    description: How many instances you expect. A surplus is reported, and not deleted.
  reuse:
    description: >-
      If true, a cluster of this name that is already up is joined. It stays up even if the job
      fails, and the other inputs can only give it more protection.
    default: "false"
  contact:
    description: Whom the alerts about this cluster are for.
  delete:
    description: What a teardown also deletes, volumes, addresses or both.
  auto-tag:
    description: >-
      If true, what the later steps create with Python gets the intent's tag. Set it to false
      to tag things yourself.
    default: "true"
  strict:
    description: >-
      If true, fail when leaksweep cannot be reached, instead of going on with an empty tag. Always
      set this with Ray or Terraform.
    default: "false"
  stack:
    description: >-
      The name or ARN of leaksweep's CloudFormation stack. The default is the API at LEAKSWEEP_URL,
      or else the stack named by LEAKSWEEP_STACK, or else the stack named leaksweep.
  profile:
    description: The AWS profile that signs the requests to leaksweep.
  role:
    description: >-
      The ARN of an IAM role that signs the requests to leaksweep. The action assumes it with the
      job's OIDC token, and again before the credentials expire.
  job-timeout:
    description: >-
      Stop the heartbeats after this long, such as 2h, even if the job goes on. The default is 5d
      where the action cannot watch the runner, as in a container, and no limit elsewhere.
  job-status:
    description: Leave this out. It is how the post step learns whether the job succeeded.
    # The runner evaluates a default again for the post step.
    default: ${{ job.status }}

outputs:
  intent:
    description: >-
      The intent's id, which is the value for the tag leaksweep-intent. It is empty if leaksweep
      could not be reached.
  name:
    description: The cluster's name.
  joined:
    description: true if reuse found the cluster already up, and otherwise false.

runs:
  using: node24
  main: main.js
  post: post.js
  post-if: always()

AWSTemplateFormatVersion: "2010-09-09"
Description: Lets a leaksweep stack in another account sweep this one. Deploy in one region only.

Parameters:
  ApiFunctionArn:
    Type: String
    AllowedPattern: "arn:[a-z-]+:lambda:[a-z0-9-]+:[0-9]{12}:function:[A-Za-z0-9_-]+"
    ConstraintDescription: must be the hub stack's output ApiFunctionArn
    Description: The hub stack's output of this name. The account in it is the one that is trusted.
  Deployment:
    Type: String
    Default: main
    AllowedPattern: "[a-z]([a-z0-9-]{0,18}[a-z0-9])?"
    ConstraintDescription: must be 1 to 20 lower-case letters, digits and inner hyphens, and start with a letter
    Description: The hub stack's Deployment.
  Mode:
    Type: String
    Default: report
    AllowedValues: [report, enforce]
    Description: The hub can delete here only when both this and its own Mode are enforce.
  PermissionsBoundaryName:
    Type: String
    Default: ""
    AllowedPattern: '[\w+=,.@/-]*'
    ConstraintDescription: must be the name of a managed policy, with its path if any, and not its ARN
    Description: A managed policy of this account, as the permissions boundary of both roles.

Conditions:
  Enforces: !Equals [!Ref Mode, enforce]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryName, ""]]

Resources:
  ReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What leaksweep reads
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ReadTheCloud
            Effect: Allow
            Action:  # The drivers' reads, written by `make policies`.
              - autoscaling:DescribeAutoScalingGroups
              - autoscaling:DescribeLaunchConfigurations
              - autoscaling:DescribeTags
              - autoscaling:DescribeWarmPool
              - ec2:DescribeAddresses
              - ec2:DescribeCapacityReservations
              - ec2:DescribeFleetInstances
              - ec2:DescribeFleets
              - ec2:DescribeInstanceStatus
              - ec2:DescribeInstances
              - ec2:DescribeKeyPairs
              - ec2:DescribeLaunchTemplateVersions
              - ec2:DescribeLaunchTemplates
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribePlacementGroups
              - ec2:DescribeRegions
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSpotFleetInstances
              - ec2:DescribeSpotFleetRequests
              - ec2:DescribeSpotInstanceRequests
              - ec2:DescribeTags
              - ec2:DescribeVolumes
            Resource: "*"

  # The hub's roles are trusted by path, so that the trust outlives their replacement.
  ReadRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub leaksweep-${Deployment}-read
      PermissionsBoundary: !If
        - HasBoundary
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundaryName}
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {AWS: !Select [4, !Split [":", !Ref ApiFunctionArn]]}
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub
                  - arn:${AWS::Partition}:iam::${Hub}:role/leaksweep/${Deployment}/*
                  - Hub: !Select [4, !Split [":", !Ref ApiFunctionArn]]
      ManagedPolicyArns: [!Ref ReadPolicy]

  DeleteRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub leaksweep-${Deployment}-delete
      PermissionsBoundary: !If
        - HasBoundary
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundaryName}
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {AWS: !Select [4, !Split [":", !Ref ApiFunctionArn]]}
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub
                  - arn:${AWS::Partition}:iam::${Hub}:role/leaksweep/${Deployment}/teardown/*
                  - Hub: !Select [4, !Split [":", !Ref ApiFunctionArn]]
      ManagedPolicyArns: [!Ref ReadPolicy]
      Policies:
        - !If
          - Enforces
          - PolicyName: delete
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: DeleteWhatBearsOurTag
                  Effect: Allow
                  Action:  # The drivers' deletes, written by `make policies`.
                    - autoscaling:DeleteAutoScalingGroup
                    - ec2:CancelCapacityReservation
                    - ec2:CancelSpotFleetRequests
                    - ec2:CancelSpotInstanceRequests
                    - ec2:DeleteFleets
                    - ec2:DeleteKeyPair
                    - ec2:DeleteLaunchTemplate
                    - ec2:DeleteNetworkInterface
                    - ec2:DeletePlacementGroup
                    - ec2:DeleteSecurityGroup
                    - ec2:DeleteVolume
                    - ec2:ReleaseAddress
                    - ec2:RevokeSecurityGroupEgress
                    - ec2:RevokeSecurityGroupIngress
                    - ec2:TerminateInstances
                  Resource: "*"
                  Condition:
                    # Twenty characters exactly: with a *, "main" would reach deployment "main-2".
                    StringLike:
                      aws:ResourceTag/leaksweep-intent: !Sub ${Deployment}-????????????????????
                    "Null":
                      aws:ResourceTag/leaksweep-keep: "true"
          - !Ref AWS::NoValue

  LauncherPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub leaksweep-${Deployment}-launcher
      Description: Call the launcher API of the leaksweep hub
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunctionUrl
            Resource: !Ref ApiFunctionArn
            Condition:
              StringEquals: {lambda:FunctionUrlAuthType: AWS_IAM}
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !Ref ApiFunctionArn
            Condition:
              Bool: {lambda:InvokedViaFunctionUrl: "true"}

Outputs:
  LauncherPolicy:
    Description: Attach to the roles that launch clusters in this account
    Value: !Ref LauncherPolicy
  ReadRole:
    Description: Assumed by the hub's four functions
    Value: !GetAtt ReadRole.Arn
  DeleteRole:
    Description: Assumed by the hub's teardown worker alone
    Value: !GetAtt DeleteRole.Arn

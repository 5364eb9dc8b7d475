/*
 * aws.h
 *	  What S3, SQS and STS share.
 */
#ifndef STORE_CLOUD_AWS_H
#define STORE_CLOUD_AWS_H

static inline const char *
aws_domain(const char *region)
{
	return strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
}

#endif
